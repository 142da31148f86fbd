#include "reduction.h"

#include "small_floats.h"

// How many elements are accumulated at a time, on the stack.
enum { TILE = 512 };

#define EACH_ELEMENT for (size_t i = 0; i < length; i++)

// Defines reduce_NAME and scale_NAME. An element is converted to `Value` by widen_NAME, and back by
// narrow_NAME only at the end. `Ring` is the type in which sums and products are taken: unsigned
// for integers, so that they wrap. Like fmax and fmin, a maximum or a minimum ignores a NaN.
#define DEFINE_ARITHMETIC(name, Element, Value, Ring)                                             \
  static void combine_##name(Value *totals, const Element *next, size_t length, ncclRedOp_t op) { \
    if (op == ncclSum || op == ncclAvg) {                                                         \
      EACH_ELEMENT totals[i] = (Value)((Ring)totals[i] + (Ring)widen_##name(next[i]));            \
    } else if (op == ncclProd) {                                                                  \
      EACH_ELEMENT totals[i] = (Value)((Ring)totals[i] * (Ring)widen_##name(next[i]));            \
    } else {                                                                                      \
      EACH_ELEMENT {                                                                              \
        Value total = totals[i], value = widen_##name(next[i]);                                   \
        bool replaces = op == ncclMax ? value > total : value < total;                            \
        if (replaces || __builtin_isnan((double)total)) totals[i] = value;                        \
      }                                                                                           \
    }                                                                                             \
  }                                                                                               \
                                                                                                  \
  static void reduce_##name(void *to, const char *from, size_t stride, int arrays, size_t length, \
                            ncclRedOp_t op) {                                                     \
    Value totals[TILE];                                                                           \
    EACH_ELEMENT totals[i] = widen_##name(((const Element *)from)[i]);                            \
    for (int array = 1; array < arrays; array++) {                                                \
      combine_##name(totals, (const Element *)(from + array * stride), length, op);               \
    }                                                                                             \
    if (op == ncclAvg) EACH_ELEMENT totals[i] /= (Value)arrays;                                   \
    EACH_ELEMENT((Element *)to)[i] = narrow_##name(totals[i]);                                    \
  }                                                                                               \
                                                                                                  \
  static void scale_##name(void *array, size_t length, const void *scalar) {                      \
    Element *elements = array, factor;                                                            \
    memcpy(&factor, scalar, sizeof factor);                                                       \
    EACH_ELEMENT {                                                                                \
      Ring product = (Ring)widen_##name(elements[i]) * (Ring)widen_##name(factor);                \
      elements[i] = narrow_##name((Value)product);                                                \
    }                                                                                             \
  }

#define DEFINE_NATIVE(name, Element, Value, Ring)                             \
  static inline Value widen_##name(Element element) { return element; }       \
  static inline Element narrow_##name(Value value) { return (Element)value; } \
  DEFINE_ARITHMETIC(name, Element, Value, Ring)

#define DEFINE_SMALL_FLOAT(name, Element, format)                                            \
  static inline float widen_##name(Element element) { return widen_float(format, element); } \
  static inline Element narrow_##name(float value) {                                         \
    return (Element)narrow_float(format, value);                                             \
  }                                                                                          \
  DEFINE_ARITHMETIC(name, Element, float, float)

DEFINE_NATIVE(int8, int8_t, int32_t, uint32_t)
DEFINE_NATIVE(uint8, uint8_t, uint32_t, uint32_t)
DEFINE_NATIVE(int32, int32_t, int32_t, uint32_t)
DEFINE_NATIVE(uint32, uint32_t, uint32_t, uint32_t)
DEFINE_NATIVE(int64, int64_t, int64_t, uint64_t)
DEFINE_NATIVE(uint64, uint64_t, uint64_t, uint64_t)
DEFINE_NATIVE(float32, float, float, float)
DEFINE_NATIVE(float64, double, double, double)
DEFINE_SMALL_FLOAT(float16, uint16_t, FLOAT16)
DEFINE_SMALL_FLOAT(bfloat16, uint16_t, BFLOAT16)
DEFINE_SMALL_FLOAT(float8_e4m3, uint8_t, FLOAT8_E4M3)
DEFINE_SMALL_FLOAT(float8_e5m2, uint8_t, FLOAT8_E5M2)

#define TYPE(name, bytes) {#name, bytes, reduce_##name, scale_##name}

static const struct {
  const char *name;
  size_t bytes;
  void (*reduce_tile)(void *, const char *, size_t, int, size_t, ncclRedOp_t);
  void (*scale)(void *, size_t, const void *);
} types[ncclNumTypes] = {
    [ncclInt8] = TYPE(int8, 1),
    [ncclUint8] = TYPE(uint8, 1),
    [ncclInt32] = TYPE(int32, 4),
    [ncclUint32] = TYPE(uint32, 4),
    [ncclInt64] = TYPE(int64, 8),
    [ncclUint64] = TYPE(uint64, 8),
    [ncclFloat16] = TYPE(float16, 2),
    [ncclFloat32] = TYPE(float32, 4),
    [ncclFloat64] = TYPE(float64, 8),
    [ncclBfloat16] = TYPE(bfloat16, 2),
    [ncclFloat8e4m3] = TYPE(float8_e4m3, 1),
    [ncclFloat8e5m2] = TYPE(float8_e5m2, 1),
};

size_t nccl_type_bytes(ncclDataType_t type) { return types[type].bytes; }

const char *nccl_type_name(ncclDataType_t type) { return types[type].name; }

const char *nccl_reduction_name(ncclRedOp_t op) {
  static const char *const names[ncclNumOps] = {[ncclSum] = "sum",
                                                [ncclProd] = "product",
                                                [ncclMax] = "max",
                                                [ncclMin] = "min",
                                                [ncclAvg] = "average"};
  return names[op];
}

void nccl_reduce(void *to, const char *from, size_t stride, int arrays, size_t count,
                 ncclDataType_t type, ncclRedOp_t op) {
  for (size_t done = 0; done < count; done += TILE) {
    size_t offset = done * types[type].bytes, length = count - done < TILE ? count - done : TILE;
    types[type].reduce_tile((char *)to + offset, from + offset, stride, arrays, length, op);
  }
}

void nccl_scale(void *elements, size_t count, ncclDataType_t type, const void *scalar) {
  types[type].scale(elements, count, scalar);
}
