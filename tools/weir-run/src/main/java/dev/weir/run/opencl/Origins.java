package dev.weir.run.opencl;

import dev.weir.run.site.Sites;
import dev.weir.trace.Origin;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Map;

/** Reads the sites that {@code site.c} records, and works out each distinct one once. */
final class Origins implements AutoCloseable {
  private static final int MOST_KEPT = 16_384;

  private final Sites sites;
  private final Map<LongBuffer, Origin> known = new HashMap<>();

  Origins(Sites sites) {
    this.sites = sites;
  }

  Origin read(Fields in) {
    int length = in.integer();
    if (length == 0) {
      return Origin.NONE;
    }
    if (known.size() >= MOST_KEPT) {
      known.clear();
    }
    return known.computeIfAbsent(LongBuffer.wrap(in.words(length)), this::workOut);
  }

  void readModules(Fields in) {
    String folder = in.text();
    String executable = in.text();
    var loaded = new ArrayList<Sites.Loaded>();
    while (in.hasMore()) {
      long bias = in.word();
      long start = bias + in.word();
      long end = start + in.word();
      String file = in.text();
      loaded.add(new Sites.Loaded(file.isEmpty() ? executable : file, bias, start, end));
    }
    sites.load(folder, loaded);
    known.clear();
  }

  @Override
  public void close() {
    sites.close();
  }

  private Origin workOut(LongBuffer words) {
    var in = new Fields(words.array(), 0, words.capacity());
    long[] addresses = in.list();
    var script = new ArrayList<Sites.Line>();
    while (in.hasMore()) {
      script.add(new Sites.Line(in.text(), in.integer()));
    }
    return new Origin(sites.frames(addresses, script), null, Origin.NO_TIME);
  }
}
