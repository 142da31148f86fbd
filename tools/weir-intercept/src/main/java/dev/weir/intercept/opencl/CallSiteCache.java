package dev.weir.intercept.opencl;

import dev.weir.intercept.symbol.Symbolizer;
import dev.weir.trace.Origin;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Map;

/** Reads the sites that {@code site.c} records, and works out each distinct one once. */
final class CallSiteCache implements AutoCloseable {
  private static final int MOST_KEPT = 16_384;

  private final Symbolizer sites;
  private final Map<LongBuffer, Origin> known = new HashMap<>();

  CallSiteCache(Symbolizer sites) {
    this.sites = sites;
  }

  Origin read(RecordReader in) {
    int length = in.integer();
    if (length == 0) {
      return Origin.NONE;
    }
    if (known.size() >= MOST_KEPT) {
      known.clear();
    }
    return known.computeIfAbsent(LongBuffer.wrap(in.words(length)), this::workOut);
  }

  void readModules(RecordReader in) {
    String folder = in.text();
    String executable = in.text();
    var loaded = new ArrayList<Symbolizer.Loaded>();
    while (in.hasMore()) {
      long bias = in.word();
      long start = bias + in.word();
      long end = start + in.word();
      String file = in.text();
      loaded.add(new Symbolizer.Loaded(file.isEmpty() ? executable : file, bias, start, end));
    }
    sites.load(folder, loaded);
    known.clear();
  }

  @Override
  public void close() {
    sites.close();
  }

  private Origin workOut(LongBuffer words) {
    var in = new RecordReader(words.array(), 0, words.capacity());
    long[] addresses = in.list();
    var script = new ArrayList<Symbolizer.Line>();
    while (in.hasMore()) {
      script.add(new Symbolizer.Line(in.text(), in.integer()));
    }
    return new Origin(sites.frames(addresses, script), null, Origin.NO_TIME);
  }
}
