package dev.weir.runtime.kernelcheck;

import dev.weir.runtime.spi.Region;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.trace.NonFiniteCause;
import dev.weir.trace.NonFiniteCause.Kind;
import dev.weir.trace.OperatorCall;
import dev.weir.trace.TraceEvent.NonFinite.Use;
import dev.weir.trace.ValueRange;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Follows NaNs and infinities from kernel to kernel on one device, and traces where each starts and
 * where one is discarded. The sanitizer decides which are faults. Any thread may call it.
 */
final class NonFiniteTracker {
  /** A buffer that a kernel read, or with no region, a number. */
  record Input(ValueRange range, @Nullable Region region) {}

  /**
   * A buffer that a kernel wrote.
   *
   * @param keptNonFinite whether it also has a NaN or an infinity that it had before
   */
  record Output(ValueRange range, Region region, boolean keptNonFinite) {}

  private static final int MAX_REGIONS = 1_024;
  private static final int MAX_EVENTS = 10_000;
  private static final int LAUNCHES_PER_COUNT = 1_024;

  private final SequencedMap<Region, NonFiniteCause> causes = new LinkedHashMap<>();
  private final Set<List<Object>> traced = new HashSet<>();

  // Copies are not followed. So a value that no kernel left in its buffer is put down to these.
  private @Nullable NonFiniteCause lastNan;
  private @Nullable NonFiniteCause lastOverflow;

  private @Nullable TraceEmitter lastTrace;
  private long uncounted;

  /**
   * Takes a finished launch.
   *
   * @param readsPoison whether an input has unwritten memory, which may be mere padding
   */
  synchronized void follow(
      OperatorCall call,
      List<Input> inputs,
      List<Output> outputs,
      boolean readsPoison,
      TraceEmitter trace) {
    count(trace);
    var sources = new ArrayList<NonFiniteCause>();
    for (Input input : inputs) {
      if (isNonFinite(input.range())) {
        sources.add(causeOf(input, call));
      }
    }
    boolean allFinite = !outputs.isEmpty();
    for (Output output : outputs) {
      ValueRange range = output.range();
      allFinite &= !isNonFinite(range) && !output.keptNonFinite();
      if (isNonFinite(range) && !(readsPoison && range.hasNan())) {
        remember(output.region(), explain(call, range, sources, trace));
      } else if (!output.keptNonFinite()) {
        causes.remove(output.region());
      }
    }
    if (allFinite) {
      sources.forEach(source -> emit(Use.DISCARDED, source, trace));
    }
  }

  /** Traces how many launches have been measured since it last did. */
  synchronized void reportCount() {
    if (lastTrace != null && uncounted > 0) {
      lastTrace.checkedNumerics(uncounted);
      uncounted = 0;
    }
  }

  /** The first launch is counted at once, in case the device is never closed. */
  private void count(TraceEmitter trace) {
    boolean first = lastTrace == null;
    lastTrace = trace;
    if (++uncounted == LAUNCHES_PER_COUNT || first) {
      reportCount();
    }
  }

  private NonFiniteCause causeOf(Input input, OperatorCall reader) {
    ValueRange range = input.range();
    Region region = input.region();
    if (region == null) {
      return cause(Kind.CONSTANT, reader, List.of(), range, List.of());
    }
    for (Map.Entry<Region, NonFiniteCause> each : causes.reversed().entrySet()) {
      if (overlap(each.getKey(), region) && hasNan(each.getValue()) == range.hasNan()) {
        return each.getValue();
      }
    }
    NonFiniteCause copied =
        range.hasNan() ? lastNan : range.max() > Double.MAX_VALUE ? lastOverflow : null;
    return copied == null ? cause(Kind.EXTERNAL, reader, List.of(), range, List.of()) : copied;
  }

  /** The cause of an output. It is traced, unless an input's cause accounts for the output. */
  private NonFiniteCause explain(
      OperatorCall call, ValueRange output, List<NonFiniteCause> sources, TraceEmitter trace) {
    List<NonFiniteCause> nans = sources.stream().filter(NonFiniteTracker::hasNan).toList();
    for (NonFiniteCause source : output.hasNan() ? nans : sources) {
      if (!output.hasNan() || source.kind() == Kind.COMPUTED) {
        return source;
      }
    }
    // A NaN that the program gave is no fault until a kernel computes with it.
    boolean onlyStored = call.inputs().stream().noneMatch(input -> input.dtype() != null);
    if (onlyStored && !nans.isEmpty()) {
      return nans.getFirst();
    }
    if (onlyStored && output.min() == output.max()) {
      return cause(Kind.CONSTANT, call, List.of(), output, List.of());
    }
    NonFiniteCause made = cause(Kind.COMPUTED, call, call.inputs(), output, sources);
    if (output.hasNan()) {
      lastNan = made;
    } else if (output.max() > Double.MAX_VALUE) {
      lastOverflow = made;
    }
    emit(Use.RESULT, made, trace);
    return made;
  }

  private void remember(Region region, NonFiniteCause cause) {
    causes.putLast(region, cause);
    if (causes.size() > MAX_REGIONS) {
      causes.pollFirstEntry();
    }
  }

  private void emit(Use use, NonFiniteCause cause, TraceEmitter trace) {
    if (cause.kind() != Kind.COMPUTED || traced.size() > MAX_EVENTS) {
      return;
    }
    var key = new ArrayList<Object>(List.of(use, identity(cause)));
    cause.sources().forEach(source -> key.add(identity(source)));
    if (traced.add(key)) {
      trace.nonFinite(use, cause);
    }
    if (traced.size() > MAX_EVENTS) {
      trace.notModelled(
          "more than %s launches differ in the NaNs or infinities that they make; the rest are not checked"
              .formatted(MAX_EVENTS));
    }
  }

  private static List<Object> identity(NonFiniteCause cause) {
    OperatorCall call = cause.call();
    return List.of(
        call.name(),
        call.site(),
        hasNan(cause),
        call.outputs().getFirst().max() > Double.MAX_VALUE);
  }

  private static NonFiniteCause cause(
      Kind kind,
      OperatorCall call,
      List<ValueRange> inputs,
      ValueRange output,
      List<NonFiniteCause> sources) {
    var described =
        new OperatorCall(
            call.name(), null, call.step(), null, null, call.site(), inputs, List.of(output));
    List<NonFiniteCause> roots =
        sources.stream()
            .map(source -> source.sources().isEmpty() ? source : source.sources().getFirst())
            .toList();
    return new NonFiniteCause(kind, described, false, roots);
  }

  private static boolean hasNan(NonFiniteCause cause) {
    return cause.call().outputs().getFirst().hasNan();
  }

  private static boolean isNonFinite(ValueRange range) {
    return range.isMeasured() && !range.isFinite();
  }

  private static boolean overlap(Region first, Region second) {
    return first.memory().equals(second.memory())
        && first.offset() < second.offset() + second.bytes()
        && second.offset() < first.offset() + first.bytes();
  }
}
