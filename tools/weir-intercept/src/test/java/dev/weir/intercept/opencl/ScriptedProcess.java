package dev.weir.intercept.opencl;

import dev.weir.intercept.ring.ExitState;
import dev.weir.intercept.ring.RecordKind;
import dev.weir.intercept.ring.RecordReader;
import dev.weir.intercept.shake.SchedulerFeed;
import dev.weir.intercept.translate.CallDispatcher;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.sanitizer.Verdict;
import dev.weir.schedule.SchedulePlan;
import dev.weir.schedule.Scheduler;
import dev.weir.trace.TraceEvent;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Gives the OpenCL translator the records that the layer would write, and its trace to the real
 * sanitizer. A function's fields are those that {@code functions.c} lists for it: a number is a
 * word, a string is a text, a {@code long[]} is a list with its length, and an {@code Object[]} is
 * several fields.
 */
final class ScriptedProcess {
  static final long BYTES = 4_096;

  /** The width and the height of each image, whose pixels have four bytes. */
  static final long SIDE = 16;

  static final long[] NO_WAITS = {};

  private static final long BUFFER = 0x10F0;
  private static final long IMAGE_2D = 0x10F1;

  final TranslationContext context;
  final List<TraceEvent> trace = new ArrayList<>();

  /** In a gated process, the gates that have been opened. A call's gate is its call id. */
  final List<Long> openedGates = new ArrayList<>();

  final OpenClTranslator translator;

  private final Sanitizer sanitizer = new Sanitizer();
  private final boolean gated;
  private final SchedulerFeed scheduler;
  private long lastHandle;

  /**
   * Starts a process that has made no call.
   *
   * @param plan null unless it is being shaken
   */
  ScriptedProcess(TranslationContext context, boolean gated, SchedulePlan plan) {
    this.context = context;
    this.gated = gated;
    scheduler = plan == null ? null : new SchedulerFeed(new Scheduler(plan, 1), openedGates::add);
    translator =
        new OpenClTranslator(
            context, sanitizer.andThen(trace::add), gated ? openedGates::add : null, scheduler);
  }

  /** An origin or a region. */
  static Object[] xyz(long x, long y, long z) {
    return new Object[] {x, y, z};
  }

  static long[] list(long... items) {
    return items;
  }

  // Objects.

  long newHandle() {
    return ++lastHandle;
  }

  long queue(String platformVersion, boolean inOrder) {
    call("clCreateCommandQueue", newHandle(), inOrder ? 0 : 1, 0, platformVersion);
    return lastHandle;
  }

  long queue() {
    return queue("OpenCL 3.0", true);
  }

  long buffer(long bytes) {
    return buffer(bytes, 0, 0);
  }

  long buffer(long bytes, long flags, long hostPointer) {
    call("clCreateBuffer", hostPointer, newHandle(), BUFFER, flags, bytes, 0, 0);
    return lastHandle;
  }

  long subBuffer(long parent, long offset, long bytes) {
    call("clCreateSubBuffer", parent, newHandle(), BUFFER, 0, bytes, parent, offset);
    return lastHandle;
  }

  long image() {
    return image(0, 0, 0);
  }

  /** An image over a buffer, or with 0, one with memory of its own. */
  long image(long buffer, long rowPitch, long mipLevels) {
    Object[] memoryInfo = {IMAGE_2D, 0, SIDE * SIDE * 4, 0, 0};
    Object[] imageInfo = {buffer, 4, SIDE, SIDE, 0, 0, mipLevels};
    call("clCreateImage", rowPitch, 0, 0, newHandle(), memoryInfo, imageInfo);
    return lastHandle;
  }

  /** Returns the address. */
  long svm(long flags) {
    long address = newHandle() << 40;
    call("clSVMAlloc", flags, BYTES, address);
    return address;
  }

  long userEvent() {
    call("clCreateUserEvent", newHandle());
    return lastHandle;
  }

  // Commands. Each returns its event.

  long fill(long queue, long buffer, long... waits) {
    return enqueue("FillBuffer", queue, buffer, 0, BYTES, waits);
  }

  long copy(long queue, long from, long to, long... waits) {
    return enqueue("CopyBuffer", queue, from, to, 0, 0, BYTES, waits);
  }

  /** A non-blocking {@code clEnqueue<name>} that succeeds. */
  long enqueue(String name, Object... fields) {
    return enqueue(name, false, 0, fields);
  }

  /** The same, blocking or not. */
  long transfer(String name, boolean blocks, Object... fields) {
    return enqueue(name, blocks, 0, fields);
  }

  /** A blocking map that returns this address. */
  long map(String name, long address, Object... fields) {
    return enqueue(name, true, address, fields);
  }

  /** A non-blocking {@code clEnqueue<name>} whose event a binding keeps. */
  long enqueueThroughBinding(String name, Object... fields) {
    long callId = enter("clEnqueue" + name, false, fields);
    record(RecordKind.RETURN, callId, 0, 0, callId, 1);
    return callId;
  }

  private long enqueue(String name, boolean blocks, long result, Object[] fields) {
    long callId = enter("clEnqueue" + name, blocks, fields);
    record(RecordKind.RETURN, callId, 0, result, callId, 0);
    if (blocks) {
      record(RecordKind.UNBLOCKED, callId, 1);
    }
    return callId;
  }

  // Synchronization with the host.

  void finish(long queue) {
    returnFrom(enter("clFinish", false, queue), 0);
  }

  void setUserEvent(long event, int status) {
    call("clSetUserEventStatus", event, status);
  }

  /** Makes a call that sets a callback, and returns what runs that callback. */
  Runnable setCallback(String function, Object... fields) {
    long callId = enter(function, false, fields);
    returnFrom(callId, 0);
    return () -> {
      record(RecordKind.CALLBACK, callId, 0);
      record(RecordKind.CALLBACK_END, callId, 0);
    };
  }

  // Records.

  /** A call that is one record. */
  void call(String function, Object... fields) {
    record(RecordKind.CALL, CallDispatcher.hash(function), 0, fields);
  }

  /** Enters a call whose return is a record of its own, and returns its call id. */
  long enter(String function, boolean blocks, Object... fields) {
    long callId = newHandle();
    long gate = gated && function.startsWith("clEnqueue") ? callId : 0;
    call(function, callId, gate, blocks ? 1 : 0, fields);
    return callId;
  }

  /** Returns from a call that gives the program no event. */
  void returnFrom(long callId, int status) {
    record(RecordKind.RETURN, callId, status, status, 0, 0);
  }

  void record(RecordKind kind, Object... fields) {
    var words = LongStream.builder();
    encode(fields, words);
    long[] all = words.build().toArray();
    translator.accept(kind, new RecordReader(all, 0, all.length));
    if (scheduler != null) {
      scheduler.tick();
    }
  }

  Verdict end(ExitState exit) {
    translator.finish(exit);
    translator.close();
    return sanitizer.finish();
  }

  private static void encode(Object field, LongStream.Builder words) {
    switch (field) {
      case Object[] several -> Stream.of(several).forEach(each -> encode(each, words));
      case long[] list -> LongStream.of(list).forEach(words.add(list.length));
      case String text -> {
        words.add(text.length());
        var bytes = ByteBuffer.allocate(Math.ceilDiv(text.length(), Long.BYTES) * Long.BYTES);
        bytes.order(ByteOrder.nativeOrder()).put(0, text.getBytes(StandardCharsets.US_ASCII));
        while (bytes.hasRemaining()) {
          words.add(bytes.getLong());
        }
      }
      default -> words.add(((Number) field).longValue());
    }
  }
}
