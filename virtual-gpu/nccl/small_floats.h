// Conversions between float and the 16-bit and 8-bit floating-point formats.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// The last three are codes without a sign bit.
typedef struct {
  uint32_t exponent_bits, fraction_bits;
  uint32_t largest;
  // What a larger number becomes: infinity, or `largest` in the formats that CUDA saturates.
  uint32_t overflow;
  // 0 if the format has none.
  uint32_t infinity;
} FloatFormat;

static const FloatFormat FLOAT16 = {5, 10, 0x7bff, 0x7c00, 0x7c00};
static const FloatFormat BFLOAT16 = {8, 7, 0x7f7f, 0x7f80, 0x7f80};
static const FloatFormat FLOAT8_E4M3 = {4, 3, 0x7e, 0x7e, 0};
static const FloatFormat FLOAT8_E5M2 = {5, 2, 0x7b, 0x7b, 0x7c};

enum { FLOAT_FRACTION_BITS = 23, FLOAT_INFINITY = 0x7f800000, FLOAT_NAN = 0x7fc00000 };

static inline uint32_t bits_of_float(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float float_of_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline uint32_t sign_bit(FloatFormat format) {
  return 1u << (format.exponent_bits + format.fraction_bits);
}

static inline uint32_t dropped_bits(FloatFormat format) {
  return FLOAT_FRACTION_BITS - format.fraction_bits;
}

// The difference between float's exponent bias and the format's, in float's exponent field.
static inline uint32_t bias_difference(FloatFormat format) {
  return (128 - (1u << (format.exponent_bits - 1))) << FLOAT_FRACTION_BITS;
}

// The power of two at which floats are as far apart as the format's subnormal numbers. Adding it to
// such a number leaves that number's code, correctly rounded, in the low bits of the sum.
static inline float subnormal_offset(FloatFormat format) {
  return float_of_bits(bias_difference(format) +
                       ((dropped_bits(format) + 1) << FLOAT_FRACTION_BITS));
}

static inline float widen_float(FloatFormat format, uint32_t code) {
  uint32_t magnitude = code & (sign_bit(format) - 1), bits;
  if (magnitude > format.largest) {
    bits = magnitude == format.infinity ? FLOAT_INFINITY : FLOAT_NAN;
  } else if (magnitude >> format.fraction_bits == 0) {
    float offset = subnormal_offset(format);
    bits = bits_of_float(float_of_bits(bits_of_float(offset) + magnitude) - offset);
  } else {
    bits = (magnitude << dropped_bits(format)) + bias_difference(format);
  }
  return float_of_bits(code & sign_bit(format) ? bits | 1u << 31 : bits);
}

// Rounds to the nearest code, and ties to the even one.
static inline uint32_t narrow_float(FloatFormat format, float value) {
  uint32_t magnitude = bits_of_float(value) & ~(1u << 31), code;
  if (magnitude > FLOAT_INFINITY) return sign_bit(format) - 1;
  if (magnitude < bias_difference(format) + (1u << FLOAT_FRACTION_BITS)) {
    float offset = subnormal_offset(format);
    code = bits_of_float(float_of_bits(magnitude) + offset) - bits_of_float(offset);
  } else {
    uint32_t dropped = dropped_bits(format), rebiased = magnitude - bias_difference(format);
    uint32_t is_odd = rebiased >> dropped & 1;
    code = (rebiased + (1u << (dropped - 1)) - 1 + is_odd) >> dropped;
    if (code > format.largest) code = format.overflow;
  }
  return bits_of_float(value) >> 31 ? code | sign_bit(format) : code;
}
