package dev.weir.runtime.conformance;

import static dev.weir.tensor.DataType.FLOAT32;
import static dev.weir.tensor.DataType.FLOAT64;
import static dev.weir.tensor.DataType.INT32;
import static dev.weir.tensor.DataType.INT64;

import dev.weir.runtime.Kernel;
import dev.weir.runtime.View;

/**
 * The kit's kernels. Each needs a body for every driver; a test may make one from the CUDA source.
 */
public final class Kernels {
  /** {@code out[i] = in[i] + amount}. */
  public static final Kernel ADD =
      Kernel.named("add")
          .reads("in", INT32)
          .writes("out", INT32)
          .scalar("amount", INT32)
          .cpu(
              group -> {
                for (long i = group.from(0); i < group.to(0); i++) {
                  group
                      .buffer("out")
                      .setInt(i, group.buffer("in").getInt(i) + group.getInt("amount"));
                }
              })
          .opencl(
"""
kernel void add(global const int* in, global int* out, int amount) {
  out[get_global_id(0)] = in[get_global_id(0)] + amount;
}
""")
          .cuda(
"""
__global__ void add(const int* in, int* out, int amount) {
  long long i = blockIdx.x * (long long) blockDim.x + threadIdx.x;
  out[i] = in[i] + amount;
}
""")
          .build();

  /** Adds {@code 1 + x + 100 y + 10000 z} to each item's element. */
  static final Kernel STAMP =
      Kernel.named("stamp")
          .updates("cells", INT64)
          .cpu(
              group -> {
                View cells = group.buffer("cells");
                for (long z = group.from(2); z < group.to(2); z++) {
                  for (long y = group.from(1); y < group.to(1); y++) {
                    for (long x = group.from(0); x < group.to(0); x++) {
                      long i = (z * group.grid().size(1) + y) * group.grid().size(0) + x;
                      cells.setLong(i, cells.getLong(i) + 1 + x + 100 * y + 10_000 * z);
                    }
                  }
                }
              })
          .opencl(
"""
kernel void stamp(global long* cells) {
  size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  size_t i = (z * get_global_size(1) + y) * get_global_size(0) + x;
  cells[i] += 1 + x + 100 * y + 10000 * z;
}
""")
          .cuda(
"""
__global__ void stamp(long long* cells) {
  long long x = blockIdx.x * blockDim.x + threadIdx.x;
  long long y = blockIdx.y * blockDim.y + threadIdx.y;
  long long z = blockIdx.z * blockDim.z + threadIdx.z;
  cells[(z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x] += 1 + x + 100 * y + 10000 * z;
}
""")
          .build();

  /** Reverses each group's elements, by way of local memory. */
  static final Kernel REVERSE_GROUPS =
      Kernel.named("reverse")
          .updates("x", INT32)
          .cpu(
              group -> {
                View x = group.buffer("x");
                View local = group.local(INT32);
                for (long i = group.from(0); i < group.to(0); i++) {
                  local.setInt(i - group.from(0), x.getInt(i));
                }
                for (long i = group.from(0); i < group.to(0); i++) {
                  x.setInt(i, local.getInt(group.to(0) - 1 - i));
                }
              })
          .opencl(
"""
kernel void reverse(global int* x, local int* held) {
  held[get_local_id(0)] = x[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  x[get_global_id(0)] = held[get_local_size(0) - 1 - get_local_id(0)];
}
""")
          .cuda(
"""
__global__ void reverse(int* x) {
  extern __shared__ int held[];
  x += blockIdx.x * blockDim.x;
  held[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = held[blockDim.x - 1 - threadIdx.x];
}
""")
          .build();

  /** Stores its four numbers. */
  static final Kernel SCALARS =
      Kernel.named("scalars")
          .writes("out", FLOAT64)
          .scalar("i", INT32)
          .scalar("l", INT64)
          .scalar("f", FLOAT32)
          .scalar("d", FLOAT64)
          .cpu(
              group -> {
                View out = group.buffer("out");
                out.setDouble(0, group.getInt("i"));
                out.setDouble(1, (double) group.getLong("l"));
                out.setDouble(2, group.getFloat("f"));
                out.setDouble(3, group.getDouble("d"));
              })
          .opencl(
"""
kernel void scalars(global double* out, int i, long l, float f, double d) {
  vstore4((double4) (i, l, f, d), 0, out);
}
""")
          .cuda(
"""
__global__ void scalars(double* out, int i, long long l, float f, double d) {
  out[0] = i, out[1] = l, out[2] = f, out[3] = d;
}
""")
          .build();

  private Kernels() {}
}
