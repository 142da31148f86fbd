package dev.weir.sanitizer.numerics;

import dev.weir.sanitizer.finding.Findings;
import dev.weir.sanitizer.finding.Occurrence;
import dev.weir.trace.NonFiniteCause;
import dev.weir.trace.OperatorCall;
import dev.weir.trace.TraceEvent.NonFinite;
import dev.weir.trace.TraceEvent.NonFinite.Use;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Decides which NaNs and infinities are faults, and which call is to blame for each. {@code
 * docs/reference/formats/trace.md} gives the rules.
 */
public final class NonFiniteChecks {
  /** A scaler may skip this many steps in a row, less one, even at a scale below 1. */
  private static final int PERSISTENT_STEPS = 4;

  /** Past this many causes, one that recurs may be reported again under another call stack. */
  private static final int MAX_REMEMBERED = 10_000;

  /** What is the same each time that one cause recurs, whoever called its line. */
  private record CauseKey(String name, String frame) {
    static CauseKey of(NonFiniteCause cause) {
      OperatorCall call = cause.call();
      return new CauseKey(call.name(), call.site().isEmpty() ? "" : call.site().getFirst());
    }
  }

  private record Reported(Blame blame, long line, boolean warning, long count) {}

  private final Findings findings;
  private final Map<CauseKey, Reported> reported = new HashMap<>();
  private final Map<CauseKey, Reported> possibleMasks = new LinkedHashMap<>();
  private final Set<CauseKey> discarded = new HashSet<>();

  /** Reports to {@code findings}. */
  public NonFiniteChecks(Findings findings) {
    this.findings = findings;
  }

  /** Checks the event at a line. */
  public void check(NonFinite event, long line) {
    List<Blame> blames = new ArrayList<>();
    event.causes().forEach(cause -> addBlames(cause, event, blames));
    boolean scaledOverflow =
        blames.stream().anyMatch(each -> each.cause().scaled() && each.type() != CauseType.DOMAIN);
    boolean explained = blames.stream().anyMatch(each -> !each.isIntended());
    for (Blame blame : blames) {
      CauseKey key = CauseKey.of(blame.cause());
      if (event.use() == Use.DISCARDED) {
        discard(key);
      } else if (event.use() == Use.ARITHMETIC) {
        if (blame.type() == CauseType.OVERFLOW && !blame.cause().scaled()) {
          report(new Reported(blame, line, true, event.count()));
        }
      } else if (blame.isIntended()) {
        if (affectsTraining(event.use()) && !explained) {
          report(new Reported(blame, line, false, event.count()));
        }
      } else if (event.use() == Use.RESULT && CauseType.makesOnlyNegativeInfinity(blame.call())) {
        if (possibleMasks.size() < MAX_REMEMBERED) {
          possibleMasks.putIfAbsent(key, new Reported(blame, line, false, event.count()));
        }
      } else if (!isHandledByScaler(blame, scaledOverflow) && !mayBeMaskedByReceiver(blame)) {
        report(new Reported(blame, line, false, event.count()));
      }
    }
  }

  /** Reports each kernel's negative infinity that no later kernel discarded. */
  public void finish() {
    possibleMasks.forEach(
        (key, pending) -> {
          if (!discarded.contains(key)) {
            report(pending);
          }
        });
    possibleMasks.clear();
  }

  private void discard(CauseKey key) {
    if (discarded.size() < MAX_REMEMBERED) {
      discarded.add(key);
    }
  }

  /**
   * A call that read a non-finite value is to blame only if the program meant that value to be
   * there, as when a softmax meets a row that is all mask.
   */
  private static void addBlames(NonFiniteCause cause, NonFinite event, List<Blame> blames) {
    List<NonFiniteCause> sources = cause.sources();
    List<NonFiniteCause> accidents =
        sources.stream().filter(source -> !CauseType.of(source).isIntended()).toList();
    if (sources.isEmpty()) {
      blames.add(new Blame(cause, null, null, event));
    } else if (!accidents.isEmpty()) {
      accidents.forEach(source -> blames.add(new Blame(source, null, cause, event)));
    } else if (sources.stream().allMatch(NonFiniteChecks::isUninitialized)) {
      blames.add(new Blame(sources.getFirst(), null, null, event));
    } else {
      NonFiniteCause nan = givenNan(sources);
      blames.add(
          nan == null
              ? new Blame(cause, sources.getFirst(), null, event)
              : new Blame(nan, null, cause, event));
    }
  }

  private static @Nullable NonFiniteCause givenNan(List<NonFiniteCause> sources) {
    return sources.stream()
        .filter(source -> CauseType.makesNan(source.call()) && !isUninitialized(source))
        .findFirst()
        .orElse(null);
  }

  private static boolean isUninitialized(NonFiniteCause cause) {
    return cause.kind() == NonFiniteCause.Kind.UNINITIALIZED;
  }

  private static boolean affectsTraining(Use use) {
    return use == Use.LOSS || use == Use.GRADIENT || use == Use.PARAMETER || use == Use.SCALER;
  }

  /**
   * A division by zero does not depend on the scale. But beside an overflow it may be one that a
   * backward formula masks, with only the overflow left in the result.
   */
  private static boolean isHandledByScaler(Blame blame, boolean besideOverflow) {
    NonFinite event = blame.event();
    if (!blame.cause().scaled() || event.use() == Use.PARAMETER) {
      return false;
    }
    boolean persists =
        event.use() == Use.SCALER
            && event.count() >= PERSISTENT_STEPS
            && event.scale() != null
            && event.scale() < 1;
    return !persists && (blame.type() != CauseType.DOMAIN || besideOverflow);
  }

  /** A rank that sends a mask's infinity to another cannot see what becomes of it. */
  private static boolean mayBeMaskedByReceiver(Blame blame) {
    return blame.type() == CauseType.RECEIVED
        && !affectsTraining(blame.event().use())
        && !CauseType.makesNan(blame.call())
        && blame.converter() == null;
  }

  /** Adds to the count of the cause's first finding, so that one cause is one finding. */
  private void report(Reported next) {
    CauseKey key = CauseKey.of(next.blame().cause());
    Reported first = reported.get(key);
    if (first == null || (first.warning() && !next.warning())) {
      if (reported.size() < MAX_REMEMBERED) {
        reported.put(key, next);
      }
      findings.add(occurrence(next, next.line()).withCount(next.count()));
    } else if (next.count() > first.count() && next.warning() == first.warning()) {
      reported.put(key, new Reported(first.blame(), first.line(), first.warning(), next.count()));
      findings.add(occurrence(first, next.line()).withCount(next.count() - first.count()));
    }
  }

  private static Occurrence occurrence(Reported first, long line) {
    return new NonFiniteWording(first.blame()).occurrence(line).warningIf(first.warning());
  }
}
