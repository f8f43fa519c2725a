// Sizes, offsets and copies, against the real oneDNN.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <oneapi/dnnl/dnnl.hpp>
#include <random>
#include <span>
#include <unordered_map>
#include <vector>

#include "oneapi/dnnl/dnnl_debug.h"
#include "tensor/reorder.h"
#include "tests/tensor/fixtures.h"

namespace bfc::fixtures {
namespace {

using Tag = dnnl::memory::format_tag;
using Bytes = std::vector<std::byte>;
using enum ElementType;

struct Format {
  const char* name;
  Tag tag;
};
#define FORMAT(tag) \
  Format { #tag, Tag::tag }

const std::unordered_map<ElementType, dnnl::memory::data_type> kTypes = {
    {kF32, dnnl::memory::data_type::f32},
    {kF16, dnnl::memory::data_type::f16},
    {kBF16, dnnl::memory::data_type::bf16},
    {kS32, dnnl::memory::data_type::s32},
    {kS8, dnnl::memory::data_type::s8},
    {kU8, dnnl::memory::data_type::u8},
};

// One tensor, as each library describes it.
struct Described {
  Described(const Dimensions& shape, Format format, ElementType type = kF32)
      : ours(Native(shape, format.name, type)),
        theirs({shape.begin(), shape.end()}, kTypes.at(type), format.tag) {}

  MemoryDescriptor ours;
  dnnl::memory::desc theirs;
};

Bytes OurCopy(const Described& from, const Bytes& source, const Described& to) {
  Bytes result(to.ours.size_bytes(), std::byte{0x55});
  EXPECT_EQ(ErrorText(Reorder(from.ours, source, to.ours, result)), "");
  return result;
}

// oneDNN multiplies by `factors`.
Bytes TheirCopy(const Described& from, Bytes source, const Described& to,
                Quantization factors = {}) {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  Bytes result(to.theirs.get_size(), std::byte{0x55});
  std::unordered_map<int, dnnl::memory> arguments = {
      {DNNL_ARG_SRC, {from.theirs, engine, source.data()}},
      {DNNL_ARG_DST, {to.theirs, engine, result.data()}}};
  dnnl::primitive_attr attributes;
  if (!factors.scales.empty()) {
    attributes.set_scales_mask(DNNL_ARG_SRC, factors.mask);
    arguments[DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC] = {
        {{std::ssize(factors.scales)}, kTypes.at(kF32), Tag::x},
        engine,
        factors.scales.data()};
  }
  dnnl::stream stream(engine);
  dnnl::reorder({engine, from.theirs, engine, to.theirs, attributes})
      .execute(stream, arguments);
  stream.wait();
  return result;
}

Bytes ToBytes(const std::vector<float>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

// In quarters, so that some fall halfway between integers, and past 8 bits.
Bytes RandomValues(const Described& described) {
  const Described plain(described.ours.shape(), FORMAT(nchw));
  std::mt19937 random(1);
  std::vector<float> values(plain.ours.real_size());
  for (float& value : values) value = random() % 2400 / 4.0F - 300;
  return TheirCopy(plain, ToBytes(values), described);
}

Dimensions OddShape(size_t rank) {
  const Dimensions sizes = {19, 35, 3, 2, 3, 2, 1, 2, 1, 2, 1, 2};
  return {sizes.begin(), sizes.begin() + rank};
}

void ExpectSameSize(const Described& described) {
  const Dimensions& padded = described.ours.padded_shape();
  EXPECT_EQ(described.ours.size_bytes(), described.theirs.get_size())
      << described.ours;
  EXPECT_EQ(dnnl::memory::dims(padded.begin(), padded.end()),
            described.theirs.get_padded_dims())
      << described.ours;
}

// Has oneDNN move numbered elements, and looks for each where bfc expects it.
void ExpectSamePlaces(Format format) {
  const Dimensions shape = OddShape(Layout::Parse(format.name).value().rank());
  const Described described(shape, format);
  ExpectSameSize(described);

  const std::string row_major = std::string("abcdefghijkl", shape.size());
  Described plain = described;
  plain.ours = Native(shape, row_major);
  plain.theirs = {described.theirs.get_dims(), kTypes.at(kF32),
                  dnnl::memory::dims(plain.ours.strides().begin(),
                                     plain.ours.strides().end())};
  std::vector<float> numbers(plain.ours.real_size());
  std::iota(numbers.begin(), numbers.end(), 1);
  const Bytes moved = TheirCopy(plain, ToBytes(numbers), described);
  ASSERT_TRUE(OurCopy(plain, ToBytes(numbers), described) == moved)
      << format.name;

  for (size_t i = 0; i < numbers.size(); i += 97) {
    Dimensions index = shape;
    for (size_t d = 0; d < shape.size(); ++d) {
      index[d] = i / plain.ours.strides()[d] % shape[d];
    }
    ASSERT_EQ(reinterpret_cast<const float*>(
                  moved.data())[described.ours.OffsetOf(index).value()],
              numbers[i])
        << format.name;
  }
}

TEST(OneDnnTest, TheBlockedImageHasTheSameSize) {
  for (const auto& [type, unused] : kTypes) {
    ExpectSameSize({{1, 3, 224, 224}, FORMAT(nChw8c), type});
  }
  EXPECT_EQ(Described({1, 3, 224, 224}, FORMAT(nChw8c)).theirs.get_size(),
            401'408 * sizeof(float));
}

TEST(OneDnnTest, NamedTagsPlaceElementsAlike) {
  for (const Format format :
       {FORMAT(x),          FORMAT(nc),           FORMAT(cn),
        FORMAT(nwc),        FORMAT(nchw),         FORMAT(nhwc),
        FORMAT(chwn),       FORMAT(ndhwc),        FORMAT(nCw16c),
        FORMAT(nChw8c),     FORMAT(nChw16c),      FORMAT(nCdhw8c),
        FORMAT(NChw16n16c), FORMAT(io),           FORMAT(wio),
        FORMAT(oihw),       FORMAT(hwio),         FORMAT(dhwio),
        FORMAT(Ohwi8o),     FORMAT(OIhw8i8o),     FORMAT(OIhw16i16o),
        FORMAT(IOhw16o16i), FORMAT(OIhw4i16o4i),  FORMAT(wigo),
        FORMAT(hwigo),      FORMAT(Goihw8g),      FORMAT(gOIhw8i16o2i),
        FORMAT(goidhw),     FORMAT(gOIdhw16i16o), FORMAT(nt),
        FORMAT(ntc),        FORMAT(ldnc),         FORMAT(ldigo),
        FORMAT(ldgoi),      FORMAT(ldoi),         FORMAT(ldgo)}) {
    ExpectSamePlaces(format);
  }
}

TEST(OneDnnTest, EveryGenericTagPlacesElementsAlike) {
  static_assert(dnnl_format_tag_last - dnnl_a == 869);
  for (int tag = dnnl_a; tag < dnnl_format_tag_last; ++tag) {
    ExpectSamePlaces({dnnl_fmt_tag2str(static_cast<dnnl_format_tag_t>(tag)),
                      static_cast<Tag>(tag)});
  }
}

constexpr Format kImageFormats[] = {FORMAT(nchw), FORMAT(nhwc), FORMAT(nChw8c),
                                    FORMAT(OIhw16i16o)};

// oneDNN has no direct copy between some types, such as f16 and bf16.
Bytes TheirCast(const Described& from, const Bytes& source,
                const Described& to) {
  try {
    return TheirCopy(from, source, to);
  } catch (const dnnl::error& error) {
    if (error.status != dnnl_unimplemented) throw;
  }
  const Described floats(from.ours.shape(), FORMAT(nchw));
  return TheirCopy(floats, TheirCopy(from, source, floats), to);
}

TEST(OneDnnTest, EveryPairOfTypesAndLayoutsGivesTheSameBytes) {
  for (const auto& [from_type, unused_from] : kTypes) {
    for (const auto& [to_type, unused_to] : kTypes) {
      for (const Format from_format : kImageFormats) {
        for (const Format to_format : kImageFormats) {
          const Described from(OddShape(4), from_format, from_type);
          const Described to(OddShape(4), to_format, to_type);
          const Bytes source = RandomValues(from);
          EXPECT_TRUE(OurCopy(from, source, to) == TheirCast(from, source, to))
              << from.ours << " to " << to.ours;
        }
      }
    }
  }
}

TEST(OneDnnTest, QuantizingAndDequantizingGiveTheSameBytes) {
  const Dimensions shape = OddShape(4);
  for (const uint32_t mask : {0b00, 0b01, 0b10, 0b11}) {
    Quantization scales{.mask = mask};
    scales.scales.resize((mask & 1 ? shape[0] : 1) * (mask & 2 ? shape[1] : 1));
    for (float next = 0.3; float& scale : scales.scales) scale = next += 0.013;
    Quantization inverses = scales;
    for (float& scale : inverses.scales) scale = 1 / scale;

    for (const ElementType type : {kS8, kU8, kS32}) {
      for (const Format format : kImageFormats) {
        const Described real(shape, FORMAT(nchw));
        Described quantized(shape, format, type);
        quantized.ours = quantized.ours.WithQuantization(scales).value();
        const Bytes source = RandomValues(real);
        const Bytes stored = TheirCopy(real, source, quantized, scales);
        EXPECT_TRUE(OurCopy(real, source, quantized) == stored)
            << "to " << quantized.ours;
        EXPECT_TRUE(OurCopy(quantized, stored, real) ==
                    TheirCopy(quantized, stored, real, inverses))
            << "from " << quantized.ours;
      }
    }
  }
}

}  // namespace
}  // namespace bfc::fixtures
