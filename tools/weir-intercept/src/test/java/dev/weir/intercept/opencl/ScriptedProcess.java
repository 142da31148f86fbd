package dev.weir.intercept.opencl;

import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.intercept.opencl.kernelargs.ArgumentOverrides;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.sanitizer.Verdict;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.stream.LongStream;

/**
 * Gives a translator the records that the layer would write, and checks the trace that it makes.
 */
final class ScriptedProcess {
  static final long BYTES = 4_096;
  private static final long BUFFER = 0x10F0;

  final RunContext context;
  private final Sanitizer sanitizer = new Sanitizer();
  private final Translator translator;
  private long lastHandle;

  ScriptedProcess(BlockingWrites rule) {
    context =
        new RunContext(new ArgumentAccessAnalysis(new ArgumentOverrides(), Path.of("")), rule);
    translator = new Translator(sanitizer, context, null, null);
  }

  long queue(String platformVersion, boolean inOrder) {
    call("clCreateCommandQueue", ++lastHandle, inOrder ? 0 : 1, 0, platformVersion);
    return lastHandle;
  }

  long queue() {
    return queue("OpenCL 3.0", true);
  }

  long buffer(long bytes) {
    call("clCreateBuffer", 0, ++lastHandle, BUFFER, 0, bytes, 0, 0);
    return lastHandle;
  }

  /** Gives the event's handle. */
  long fill(long queue, long buffer) {
    return around("clEnqueueFillBuffer", false, 0, queue, buffer, 0, BYTES, 0);
  }

  /** Takes a function's fields as {@code functions.c} lists them: numbers, and texts. */
  void call(String function, Object... fields) {
    record(RecordKind.CALL, CallDispatcher.hash(function), 0, fields);
  }

  /** A call that succeeds. Gives its ticket, which is also the handle of a command's event. */
  long around(String function, boolean blocks, long result, Object... fields) {
    long ticket = ++lastHandle;
    call(function, ticket, 0, blocks ? 1 : 0, fields);
    record(RecordKind.RETURN, ticket, 0, result, ticket);
    if (blocks) {
      record(RecordKind.UNBLOCKED, ticket, 1);
    }
    return ticket;
  }

  void record(RecordKind kind, Object... fields) {
    var words = LongStream.builder();
    add(fields, words);
    long[] all = words.build().toArray();
    translator.accept(kind, new RecordReader(all, 0, all.length));
  }

  /** It ends by {@code _exit}, so that nothing needs releasing. */
  Verdict end() {
    translator.finish(RingReader.Ending.EXITED_AT_ONCE);
    return sanitizer.finish();
  }

  private static void add(Object field, LongStream.Builder words) {
    if (field instanceof Object[] several) {
      for (Object each : several) {
        add(each, words);
      }
    } else if (field instanceof String text) {
      words.add(text.length());
      var bytes = ByteBuffer.allocate(Math.ceilDiv(text.length(), Long.BYTES) * Long.BYTES);
      bytes.order(ByteOrder.nativeOrder()).put(0, text.getBytes(StandardCharsets.US_ASCII));
      while (bytes.hasRemaining()) {
        words.add(bytes.getLong());
      }
    } else {
      words.add(((Number) field).longValue());
    }
  }
}
