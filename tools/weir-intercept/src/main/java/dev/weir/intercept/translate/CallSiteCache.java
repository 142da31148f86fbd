package dev.weir.intercept.translate;

import dev.weir.intercept.ring.RecordReader;
import dev.weir.intercept.symbol.CodeRange;
import dev.weir.intercept.symbol.FileLine;
import dev.weir.intercept.symbol.JavaMethod;
import dev.weir.intercept.symbol.Symbolizer;
import dev.weir.trace.Origin;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;

/**
 * Reads the call stacks that {@code call_stack.c} records, and symbolizes each distinct one once.
 */
public final class CallSiteCache implements AutoCloseable {
  private static final int MAX_KEPT = 16_384;

  private final Symbolizer symbolizer;
  private final Map<LongBuffer, Origin> known = new HashMap<>();

  /** Closes the symbolizer when it is closed itself. */
  public CallSiteCache(Symbolizer symbolizer) {
    this.symbolizer = symbolizer;
  }

  /** Reads the call stack of a call record. */
  public Origin read(RecordReader in) {
    int length = in.integer();
    if (length == 0) {
      return Origin.NONE;
    }
    if (known.size() >= MAX_KEPT) {
      known.clear();
    }
    return known.computeIfAbsent(LongBuffer.wrap(in.words(length)), this::symbolize);
  }

  /** Reads a record of the loaded modules, which changes what addresses mean. */
  public void readModules(RecordReader in) {
    String folder = in.text();
    String executable = in.text();
    var loaded = new ArrayList<CodeRange>();
    while (in.hasMore()) {
      long bias = in.word();
      long start = bias + in.word();
      long end = start + in.word();
      String file = in.text();
      loaded.add(new CodeRange(file.isEmpty() ? executable : file, bias, start, end));
    }
    symbolizer.load(folder, loaded);
    known.clear();
  }

  /** Reads a record of a Java method, which comes before any call stack that has it. */
  public void readJavaMethod(RecordReader in) {
    long id = in.word();
    String classSignature = in.modifiedUtf8();
    String name = in.modifiedUtf8();
    String sourceFile = in.modifiedUtf8();
    var lines = new TreeMap<Long, Integer>();
    while (in.hasMore()) {
      lines.putIfAbsent(in.word(), in.integer());
    }
    symbolizer.define(id, new JavaMethod(classSignature, name, sourceFile, lines));
  }

  @Override
  public void close() {
    symbolizer.close();
  }

  private Origin symbolize(LongBuffer words) {
    var in = new RecordReader(words.array(), 0, words.capacity());
    long[] addresses = in.list();
    long[] javaFrames = in.list();
    var pythonFrames = new ArrayList<FileLine>();
    while (in.hasMore()) {
      pythonFrames.add(new FileLine(in.text(), in.integer()));
    }
    return new Origin(symbolizer.frames(addresses, javaFrames, pythonFrames), null, Origin.NO_TIME);
  }
}
