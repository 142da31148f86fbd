package dev.weir.runtime;

import dev.weir.base.process.CallSites;
import dev.weir.runtime.pool.Block;
import dev.weir.runtime.spi.Region;
import dev.weir.trace.Origin;
import org.jspecify.annotations.Nullable;

/** Deals a model's values out of slabs that are zeroed whole. Guarded by the gate. */
final class Values {
  private static final int WORDS_IN_SLAB = 256;

  private final Holdings owner;
  private @Nullable Reserve reserve;
  private @Nullable Block slab;
  private long dealt;

  Values(Holdings owner) {
    this.owner = owner;
  }

  Allocation allocate(String name, long bytes, @Nullable Origin origin) {
    Core core = owner.core;
    if (reserve == null) {
      reserve = new Reserve(owner, "values", CallSites.callerLine());
    }
    Reserve slabs = reserve;
    long span = core.memory.sizes.blockBytes(bytes);
    if (slab == null || span > slab.bytes() - dealt) {
      Block fresh =
          slabs.extend(
              name + " and later values",
              Math.max(
                  bytes,
                  Math.min(
                      WORDS_IN_SLAB * core.memory.sizes.blockBytes(Long.BYTES), core.memory.share())));
      core.context.fill(
          new Region(fresh.memory(), fresh.offset(), fresh.bytes(), slabs.name), (byte) 0);
      slab = fresh;
      dealt = 0;
    }
    var value =
        new Allocation(owner, name, bytes, new Ground.Reserved(slabs, slab, dealt, true), origin);
    dealt += span;
    value.traceBirth(null, origin);
    return value;
  }
}
