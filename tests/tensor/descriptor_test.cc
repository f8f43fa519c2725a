#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <limits>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tensor/layout.h"
#include "tensor/memory_descriptor.h"
#include "tests/tensor/fixtures.h"

namespace bfc::fixtures {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using enum ElementType;

constexpr int64_t kMax = std::numeric_limits<int64_t>::max();

TEST(LayoutTest, TagsThatPlaceElementsAlikeAreEqual) {
  for (const auto& [named, generic] :
       std::vector<std::pair<std::string_view, std::string_view>>{
           {"x", "a"},
           {"io", "ba"},
           {"nchw", "abcd"},
           {"NHWC", "acdb"},
           {"hwio", "cdba"},
           {"ntc", "bac"},
           {"ldgoi", "abdec"},
           {"nCdhw16c", "aBcde16b"},
           {"gOIhw4i16o4i", "aBCde4c16b4c"}}) {
    EXPECT_EQ(Layout::Parse(named).value(), Layout::Parse(generic).value())
        << named;
  }
  EXPECT_NE(*Layout::Parse("nChw8c"), *Layout::Parse("nChw16c"));
  EXPECT_NE(*Layout::Parse("any"), *Layout::Parse(""));
}

TEST(LayoutTest, ABadTagNamesItsFault) {
  for (const char* tag : {"nchx", "nnhw", "abd", "abcdefghijklm"}) {
    EXPECT_THAT(ErrorText(Layout::Parse(tag)), HasSubstr("not a oneDNN"))
        << tag;
  }
  for (const char* tag : {"8c", "nChw8", "nChw0c", "nChw8i", "nChw8C",
                          "nChw8cc", "nChw99999999999999999999c"}) {
    EXPECT_THAT(ErrorText(Layout::Parse(tag)), HasSubstr("a block is")) << tag;
  }
  EXPECT_THAT(ErrorText(Layout::Parse("nchw8c")), HasSubstr("mean nChw8c?"));
  EXPECT_THAT(ErrorText(Layout::Parse("NCHW8c")), HasSubstr("mean nChw8c?"));
  EXPECT_THAT(ErrorText(Layout::Parse("nChw")), HasSubstr("mean nchw?"));
}

TEST(DescriptorTest, BlocksPadAnImageOfThreeChannels) {
  const MemoryDescriptor image = Native({1, 3, 224, 224}, "nChw8c");
  EXPECT_EQ(image.element_count(), 150'528);
  EXPECT_THAT(image.padded_shape(), ElementsAre(1, 8, 224, 224));
  EXPECT_EQ(image.real_size(), 401'408);
  EXPECT_EQ(image.size_bytes(), 1'605'632);
  EXPECT_EQ(image.OffsetOf({0, 2, 1, 1}).value(), 1'802);
  EXPECT_EQ(image.WithLayout("nChw16c")->real_size(), 802'816);
  EXPECT_EQ(image.WithLayout("nhwc")->real_size(), 150'528);
}

TEST(DescriptorTest, OffsetsFollowTheLayoutsFormulas) {
  constexpr int kN = 10, kC = 19, kH = 2, kW = 3, kPaddedC = 24;
  const Dimensions shape = {kN, kC, kH, kW};
  const MemoryDescriptor nchw = Native(shape, "nchw");
  const MemoryDescriptor nhwc = Native(shape, "nhwc");
  const MemoryDescriptor blocked = Native(shape, "nChw8c");
  const MemoryDescriptor weights = Native(shape, "OIhw8i8o");
  for (int i = 0; i < kN * kC * kH * kW; ++i) {
    const int n = i / kW / kH / kC, c = i / kW / kH % kC;
    const int h = i / kW % kH, w = i % kW;
    const Dimensions index = {n, c, h, w};
    ASSERT_EQ(*nchw.OffsetOf(index), i);
    ASSERT_EQ(*nhwc.OffsetOf(index), ((n * kH + h) * kW + w) * kC + c);
    ASSERT_EQ(*blocked.OffsetOf(index),
              (((n * (kPaddedC / 8) + c / 8) * kH + h) * kW + w) * 8 + c % 8);
    ASSERT_EQ(*weights.OffsetOf(index),
              (((n / 8 * (kPaddedC / 8) + c / 8) * kH + h) * kW + w) * 64 +
                  c % 8 * 8 + n % 8);
  }
}

TEST(DescriptorTest, OnlyLogicalElementsHaveOffsets) {
  const MemoryDescriptor descriptor = Native({2, 3}, "aB8b");
  for (const Dimensions& index :
       std::vector<Dimensions>{{0, 3}, {-1, 0}, {0}, {0, 0, 0}}) {
    EXPECT_THAT(ErrorText(descriptor.OffsetOf(index)), HasSubstr("no element"));
  }
}

TEST(DescriptorTest, SizesFollowTheType) {
  std::vector<size_t> sizes;
  for (const ElementType type : {kF64, kF32, kF16, kBF16, kS64, kS32, kS16, kS8,
                                 kU64, kU32, kU16, kU8}) {
    sizes.push_back(Native({}, "", type).size_bytes());
  }
  EXPECT_THAT(sizes, ElementsAre(8, 4, 2, 2, 8, 4, 2, 1, 8, 4, 2, 1));
  EXPECT_EQ(Native({4, 0}, "aB8b").size_bytes(), 0);
}

TEST(DescriptorTest, ImpossibleShapesAreErrors) {
  EXPECT_THAT(ErrorText(MemoryDescriptor::Native({2, 3, 4}, "nchw")),
              HasSubstr("the shape has 3 dimensions, the layout 4"));
  EXPECT_THAT(ErrorText(MemoryDescriptor::Heap({2, -1}, "nc")),
              HasSubstr("negative"));
  EXPECT_THAT(ErrorText(MemoryDescriptor::Heap(Dimensions(13, 1), "any")),
              HasSubstr("more than 12"));
}

TEST(DescriptorTest, OverflowIsAnErrorWhereverItArises) {
  EXPECT_EQ(Native({kMax}, "a", kU8).real_size(), kMax);
  for (const auto& overflowing : {
           MemoryDescriptor::Native({kMax, 2}, "ab", kU8),
           MemoryDescriptor::Native({kMax, 2}, "any", kU8),
           MemoryDescriptor::Native({kMax, 2, 0}, "abc", kU8),
           MemoryDescriptor::Native({kMax / 2}, "a", kF32),
           MemoryDescriptor::Native({kMax}, "A8a", kU8),
           MemoryDescriptor::Native({1}, "A4294967296a4294967296a", kU8),
       }) {
    EXPECT_THAT(ErrorText(overflowing), HasSubstr("overflows"));
  }
}

TEST(DescriptorTest, AnyHasNoSizeUntilALayoutIsChosen) {
  const MemoryDescriptor open = Native({2, 3}, "any");
  EXPECT_EQ(open.size_bytes(), 0);
  EXPECT_EQ(open.element_count(), 6);
  EXPECT_FALSE(open.OffsetOf({0, 0}).ok());
  EXPECT_EQ(open.WithLayout("nc").value(), Native({2, 3}, "nc"));
}

TEST(DescriptorTest, HeapShapeFollowsTheLayoutAndNotTheHeapFormat) {
  EXPECT_THAT(Native({2, 3, 4, 5}, "nhwc").heap_shape(),
              ElementsAre(2, 4, 5, 3));
  EXPECT_THAT(Native({2, 3, 4, 5}, "nChw8c")
                  .WithHeapFormat(MemoryDescriptor::HeapFormat::kNhwc)
                  .heap_shape(),
              ElementsAre(2, 3, 4, 5));
}

TEST(DescriptorTest, ScalesMustMatchTheMask) {
  const MemoryDescriptor weights = Native({2, 3}, "oi", kS8);
  EXPECT_EQ(ErrorText(weights.WithQuantization({0b11, {1, 2, 3, 4, 5, 6}})),
            "");
  EXPECT_THAT(ErrorText(weights.WithQuantization({0b10, {1, 2}})),
              HasSubstr("needs 3 scales, not 2"));
  EXPECT_THAT(ErrorText(weights.WithQuantization({0b100, {1}})),
              HasSubstr("names a dimension"));
  for (const float scale : {0.0F, std::numeric_limits<float>::infinity(),
                            std::numeric_limits<float>::quiet_NaN()}) {
    EXPECT_THAT(ErrorText(weights.WithQuantization({0, {scale}})),
                HasSubstr("inverse"));
  }
}

TEST(DescriptorTest, ToNativeKeepsAllAndCloneFormatDropsTheAnnotations) {
  const MemoryDescriptor heap =
      MemoryDescriptor::Heap({1, 5, 2, 2}, "nhwc", kU8)
          ->WithHeapFormat(MemoryDescriptor::HeapFormat::kNhwc)
          .WithQuantization({0b10, {0.5, 1, 2, 4, 8}})
          .value();
  EXPECT_EQ(heap.ToNative().ToString(),
            "native u8[1,5,2,2] nhwc heap_format=nhwc mask=2 "
            "scales=[0.5,1,2,4,...]");
  EXPECT_EQ(absl::StrCat(heap.CloneFormat()), "heap u8[1,5,2,2] nhwc");
  EXPECT_EQ(heap.CloneFormat(), heap);
}

TEST(DescriptorTest, KindShapeLayoutAndTypeCountInEqualityAndHash) {
  const MemoryDescriptor base = Native({2, 3}, "nc");
  const std::hash<MemoryDescriptor> hash;
  for (const MemoryDescriptor& other :
       {*MemoryDescriptor::Heap({2, 3}, "nc"), Native({3, 2}, "nc"),
        Native({2, 3}, "cn"), Native({2, 3}, "nc", kS32)}) {
    EXPECT_NE(other, base);
    EXPECT_NE(hash(other), hash(base)) << other;
  }
  const std::unordered_set<MemoryDescriptor> alike = {
      base, Native({2, 3}, "oi"), *base.WithQuantization({0, {2}})};
  EXPECT_EQ(alike.size(), 1);
}

}  // namespace
}  // namespace bfc::fixtures
