#include "tensor/reorder.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/tensor/fixtures.h"

namespace bfc::fixtures {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using enum ElementType;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr int kGarbage = 99;

template <typename To, typename From>
std::vector<To> Reordered(const MemoryDescriptor& from,
                          const std::vector<From>& source,
                          const MemoryDescriptor& to) {
  std::vector<To> result(to.real_size(), kGarbage);
  EXPECT_EQ(ErrorText(Reorder(from, std::as_bytes(std::span(source)), to,
                              std::as_writable_bytes(std::span(result)))),
            "");
  return result;
}

template <typename To, typename From>
std::vector<To> Cast(ElementType from, const std::vector<From>& values,
                     ElementType to) {
  const Dimensions shape = {std::ssize(values)};
  return Reordered<To>(Native(shape, "x", from), values,
                       Native(shape, "x", to));
}

TEST(ReorderTest, PaddingBecomesZeroAndIsNeverRead) {
  const MemoryDescriptor blocked = Native({1, 3, 1, 2}, "nChw4c");
  EXPECT_THAT(Reordered<float>(Native({1, 3, 1, 2}, "nchw"),
                               std::vector<float>{1, 2, 3, 4, 5, 6}, blocked),
              ElementsAre(1, 3, 5, 0, 2, 4, 6, 0));
  EXPECT_THAT(Reordered<float>(
                  blocked, std::vector<float>{1, 3, 5, 7, 2, 4, 6, 7}, blocked),
              ElementsAre(1, 3, 5, 0, 2, 4, 6, 0));
}

TEST(ReorderTest, ScalesMultiplyOnTheWayInAndDivideOnTheWayOut) {
  const MemoryDescriptor real = Native({2, 2}, "oi");
  const MemoryDescriptor quantized =
      *Native({2, 2}, "io", kS8).WithQuantization({0b01, {4, 64}});
  const auto stored =
      Reordered<int8_t>(real, std::vector<float>{1, -2, 0.5, 3}, quantized);
  EXPECT_THAT(stored, ElementsAre(4, 32, -8, 127));
  EXPECT_THAT(Reordered<float>(quantized, stored, real),
              ElementsAre(1, -2, 0.5, 127.0 / 64));
}

TEST(ReorderTest, IntegersRoundToEvenAndSaturate) {
  const std::vector<float> values = {0.5, 1.5, 2.5, -1.5, 3e9, -kInfinity, NAN};
  EXPECT_THAT(Cast<int8_t>(kF32, values, kS8),
              ElementsAre(0, 2, 2, -2, 127, -128, 0));
  EXPECT_THAT(Cast<uint16_t>(kF32, values, kU16),
              ElementsAre(0, 2, 2, 0, 65535, 0, 0));
  EXPECT_THAT(Cast<int32_t>(kF32, values, kS32),
              ElementsAre(0, 2, 2, -2, INT32_MAX, INT32_MIN, 0));
}

TEST(ReorderTest, WideTypesLoseNoDigits) {
  EXPECT_THAT(
      Cast<uint64_t>(kS64, std::vector<int64_t>{INT64_MAX - 1, -1}, kU64),
      ElementsAre(INT64_MAX - 1, 0));
  EXPECT_THAT(Cast<uint32_t>(kS32, std::vector<int32_t>{16'777'217}, kU32),
              ElementsAre(16'777'217));
  EXPECT_THAT(Cast<double>(kS32, std::vector<int32_t>{16'777'217}, kF64),
              ElementsAre(16'777'217));
}

TEST(ReorderTest, HalfWidthFloatsRoundToEven) {
  EXPECT_THAT(
      Cast<uint16_t>(kF32, std::vector<float>{-2, 2049, 2051, 65520, 0x1p-24},
                     kF16),
      ElementsAre(0xc000, 0x6800, 0x6802, 0x7c00, 0x0001));
  EXPECT_THAT(
      Cast<uint16_t>(kF32, std::vector<float>{-2, 257, 259, kInfinity}, kBF16),
      ElementsAre(0xc000, 0x4380, 0x4382, 0x7f80));
  // A NaN that rounding would carry into the sign.
  EXPECT_THAT(Cast<uint16_t>(kF32, std::vector<uint32_t>{0x7fffffff}, kBF16),
              ElementsAre(0x7fff));
  const std::vector<uint16_t> bits = {0x3c00, 0xc000};
  EXPECT_THAT(Cast<float>(kF16, bits, kF32), ElementsAre(1, -2));
  EXPECT_THAT(Cast<float>(kBF16, bits, kF32), ElementsAre(0x1p-7, -2));
}

TEST(ReorderTest, ScalarsAndEmptyTensorsAreCopied) {
  EXPECT_THAT(Reordered<int16_t>(Native({}, ""), std::vector<float>{7},
                                 Native({}, "", kS16)),
              ElementsAre(7));
  EXPECT_EQ(
      ErrorText(Reorder(Native({0, 3}, "ab"), {}, Native({0, 3}, "bA8a"), {})),
      "");
}

MemoryDescriptor RandomDescriptor(const Dimensions& shape,
                                  std::mt19937& random) {
  std::string outer(shape.size(), ' ');
  std::iota(outer.begin(), outer.end(), 'a');
  std::ranges::shuffle(outer, random);
  std::string blocks;
  for (int count = random() % 4; count > 0; --count) {
    char& letter = outer[random() % outer.size()];
    absl::StrAppend(&blocks, 1 + random() % 4,
                    std::string(1, std::tolower(letter)));
    letter = std::toupper(letter);
  }
  MemoryDescriptor descriptor = Native(shape, outer + blocks);
  if (random() % 2 == 0) return descriptor;

  Quantization quantization{
      .mask = static_cast<uint32_t>(random() % (1U << shape.size())),
      .scales = {1}};
  for (size_t d = 0; d < shape.size(); ++d) {
    if (quantization.mask >> d & 1) {
      quantization.scales.resize(quantization.scales.size() * shape[d]);
    }
  }
  for (float& scale : quantization.scales) scale = 1 << random() % 8;
  return descriptor.WithQuantization(quantization).value();
}

float ScaleAt(const MemoryDescriptor& descriptor, const Dimensions& index) {
  if (!descriptor.quantization()) return 1;
  int64_t position = 0;
  for (size_t d = 0; d < index.size(); ++d) {
    if (descriptor.quantization()->mask >> d & 1) {
      position = position * descriptor.shape()[d] + index[d];
    }
  }
  return descriptor.quantization()->scales[position];
}

TEST(ReorderTest, AgreesWithACopyOfOneElementAtATime) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    Dimensions shape(1 + random() % 4);
    for (int64_t& size : shape) size = 1 + random() % 5;
    // Longer than the runs that are copied at once.
    if (round % 20 == 0) shape[random() % shape.size()] = 1100;
    const MemoryDescriptor from = RandomDescriptor(shape, random);
    const MemoryDescriptor to = RandomDescriptor(shape, random);
    std::vector<float> source(from.real_size());
    std::iota(source.begin(), source.end(), 1);

    std::vector<float> expected(to.real_size());
    for (int64_t i = 0; i < from.element_count(); ++i) {
      Dimensions index;
      for (int64_t rest = i; const int64_t size : shape) {
        index.push_back(rest % size);
        rest /= size;
      }
      expected[*to.OffsetOf(index)] = source[*from.OffsetOf(index)] /
                                      ScaleAt(from, index) * ScaleAt(to, index);
    }
    ASSERT_EQ(Reordered<float>(from, source, to), expected)
        << from << " to " << to;
  }
}

TEST(ReorderTest, ARefusedCopyWritesNothing) {
  std::vector<std::byte> memory(64, std::byte{kGarbage});
  const std::span<std::byte> low = std::span(memory).first(32);
  const std::span<std::byte> high = std::span(memory).last(32);
  const MemoryDescriptor from = Native({2, 3}, "ab");
  const MemoryDescriptor to = Native({2, 3}, "aB4b");

  EXPECT_THAT(ErrorText(Reorder(from, low, Native({3, 2}, "ab"), high)),
              HasSubstr("shapes differ"));
  EXPECT_THAT(ErrorText(Reorder(from, low, Native({2, 3}, "any"), high)),
              HasSubstr("no layout"));
  EXPECT_THAT(ErrorText(Reorder(from, low.first(23), to, high)),
              HasSubstr("source has 23 bytes and needs 24"));
  EXPECT_THAT(ErrorText(Reorder(from, low, to, high.first(24))),
              HasSubstr("destination has 24 bytes and needs 32"));
  EXPECT_THAT(ErrorText(Reorder(from, low, to, std::span(memory).subspan(20))),
              HasSubstr("overlaps"));
  EXPECT_THAT(memory, Each(std::byte{kGarbage}));
}

TEST(ReorderTest, BuffersAreCopiedOnlyWhereTheCpuReaches) {
  const MemoryDescriptor bytes = Native({2}, "x", kU8);
  const TensorBuffer source = MakeTensor(MakeAllocator(), bytes);
  const TensorBuffer destination = MakeTensor(MakeAllocator(), bytes);
  std::ranges::fill(source.bytes(), std::byte{5});
  ASSERT_EQ(ErrorText(Reorder(source, destination)), "");
  EXPECT_EQ(destination.bytes()[1], std::byte{5});

  const TensorBuffer far =
      MakeTensor(MakeAllocator("backing=simulated"), bytes);
  EXPECT_THAT(ErrorText(Reorder(source, far)), HasSubstr("cannot reach"));
  EXPECT_THAT(ErrorText(Reorder(far, source)), HasSubstr("cannot reach"));
}

}  // namespace
}  // namespace bfc::fixtures
