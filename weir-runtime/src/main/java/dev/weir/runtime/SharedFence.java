package dev.weir.runtime;

import dev.weir.runtime.spi.Fence;

/** A fence that one thread may be waiting on while another lets go of it. Guarded by the gate. */
final class SharedFence {
  final Fence fence;
  private int holders = 1;

  SharedFence(Fence fence) {
    this.fence = fence;
  }

  SharedFence retain() {
    holders++;
    return this;
  }

  void release() {
    if (--holders == 0) {
      fence.close();
    }
  }
}
