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
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Decides which NaNs and infinities are faults, and which call is to blame for each. {@code
 * docs/reference/formats/trace.md} gives the rules.
 */
public final class NonFiniteChecks {
  /** This many skipped steps in a row, down to a scale below 1, are not the scale's doing. */
  private static final int PERSISTENT_STEPS = 4;

  private static final double HUGE = 1e12;

  /** Past this many causes, one that recurs may be reported again under another call stack. */
  private static final int MAX_REMEMBERED = 10_000;

  /**
   * What is the same each time that one cause recurs, whoever called its line. A stack that leads
   * with the program's own frames has a library's line further on.
   */
  private record CauseKey(String name, String frame, String libraryFrame) {
    static CauseKey of(NonFiniteCause cause) {
      List<String> site = cause.call().site();
      return new CauseKey(
          cause.call().name(), site.isEmpty() ? "" : site.getFirst(), libraryFrameIn(site));
    }
  }

  private record Reported(Blame blame, long line, boolean warning, long count) {}

  private final Findings findings;
  private final Map<CauseKey, Reported> reported = new HashMap<>();

  /** What is reported at the end, unless its cause has by then been reported or discarded. */
  private final Map<CauseKey, Reported> deferred = new LinkedHashMap<>();

  private final Set<CauseKey> discarded = new HashSet<>();

  /** The first overflow of huge inputs that reached training, which has then diverged. */
  private @Nullable OperatorCall divergence;

  /** Reports to {@code findings}. */
  public NonFiniteChecks(Findings findings) {
    this.findings = findings;
  }

  /** Checks the event at a line. */
  public void check(NonFinite event, long line) {
    List<Blame> blames = new ArrayList<>();
    event.causes().forEach(cause -> addBlames(cause, event, blames));
    if (isHandledByScaler(event, blames)) {
      return;
    }
    boolean explained = blames.stream().anyMatch(each -> !each.isIntended());
    for (Blame blame : blames) {
      CauseKey key = CauseKey.of(blame.cause());
      boolean mayBeHarmless = event.use() == Use.ARITHMETIC || event.use() == Use.COMPARED;
      var fault = new Reported(blame, line, mayBeHarmless, event.count());
      if (event.use() == Use.DISCARDED) {
        if (discarded.size() < MAX_REMEMBERED) {
          discarded.add(key);
        }
      } else if (event.use() == Use.ARITHMETIC) {
        if (blame.type() == CauseType.OVERFLOW) {
          defer(key, fault);
        }
      } else if (blame.isIntended() || mayBeAnotherRanksMask(blame)) {
        if (harmsTraining(blame) && !(explained && blame.isIntended())) {
          report(key, fault);
        }
      } else if (event.use() == Use.COMPARED
          || (event.use() == Use.RESULT && mayBeMaskOrSentinel(blame))) {
        defer(key, fault);
      } else if (!isLibrarysOwnRead(blame)) {
        report(key, fault);
      }
    }
  }

  /** Reports what no later event has explained. */
  public void finish() {
    deferred.forEach(
        (key, fault) -> {
          if (!discarded.contains(key) && !reported.containsKey(key)) {
            report(key, fault);
          }
        });
    deferred.clear();
  }

  private void defer(CauseKey key, Reported fault) {
    if (deferred.size() < MAX_REMEMBERED) {
      deferred.merge(key, fault, (first, next) -> next.count() > first.count() ? next : first);
    } else if (!deferred.containsKey(key)) {
      report(key, fault);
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
        .filter(source -> CauseType.makesNan(source.call()))
        .findFirst()
        .orElse(null);
  }

  /** A parameter may hold an infinity on purpose, as a CRF's forbidden transitions do. */
  private static boolean harmsTraining(Blame blame) {
    return switch (blame.event().use()) {
      case LOSS, GRADIENT, SCALER -> true;
      case PARAMETER -> !blame.isIntended() || CauseType.makesNan(blame.call());
      default -> false;
    };
  }

  /**
   * Whether the values are those of a step that a loss scaler skips because it overflowed. That
   * excuses the other causes in them too, since a backward formula may have masked those and left
   * only the overflow. A division by zero is no overflow, and does not depend on the scale.
   */
  private static boolean isHandledByScaler(NonFinite event, List<Blame> blames) {
    Double scale = event.scale();
    boolean persists = event.count() >= PERSISTENT_STEPS && scale != null && scale < 1;
    return event.use() != Use.LOSS
        && event.use() != Use.PARAMETER
        && !persists
        && blames.stream()
            .anyMatch(each -> each.cause().scaled() && each.type() != CauseType.DOMAIN);
  }

  /** A kernel's name does not tell whether it computes an infinity or just writes one. */
  private static boolean mayBeMaskOrSentinel(Blame blame) {
    OperatorCall call = blame.call();
    boolean readsNoBuffer = call.inputs().stream().allMatch(input -> input.dtype() == null);
    return blame.converter() == null
        && !CauseType.makesNan(call)
        && (readsNoBuffer || CauseType.makesOnlyNegativeInfinity(call));
  }

  /** A library may compute a table with entries that it never uses, as diffusers' schedulers do. */
  private static boolean isLibrarysOwnRead(Blame blame) {
    String reader = fileOf(libraryFrameIn(blame.event().origin().site()));
    return blame.event().use() == Use.HOST
        && blame.call().module() == null
        && !reader.isEmpty()
        && reader.equals(fileOf(libraryFrameIn(blame.call().site())));
  }

  /** The innermost frame that is in an installed package, or an empty string. */
  private static String libraryFrameIn(List<String> site) {
    return site.stream().filter(frame -> frame.contains("-packages/")).findFirst().orElse("");
  }

  private static String fileOf(String frame) {
    return frame.substring(0, Math.max(frame.lastIndexOf(':'), 0));
  }

  private static boolean mayBeAnotherRanksMask(Blame blame) {
    return blame.type() == CauseType.RECEIVED
        && !CauseType.makesNan(blame.call())
        && blame.converter() == null;
  }

  /** Adds to the count of the cause's first finding, so that one cause is one finding. */
  private void report(CauseKey key, Reported next) {
    Reported first = reported.get(key);
    if (first == null) {
      if (followsDivergence(next.blame())) {
        return;
      }
      if (reported.size() < MAX_REMEMBERED) {
        reported.put(key, next);
      }
      Findings.Disposition disposition =
          findings.add(occurrence(next, next.line()).withCount(next.count()));
      if (divergence == null
          && disposition != Findings.Disposition.SUPPRESSED
          && harmsTraining(next.blame())
          && hasHugeInput(next.blame())) {
        divergence = next.blame().call();
      }
    } else if (next.count() > first.count()) {
      reported.put(key, new Reported(first.blame(), first.line(), first.warning(), next.count()));
      findings.add(occurrence(first, next.line()).withCount(next.count() - first.count()));
    }
  }

  /** Once training has diverged, one operator after another overflows for the same reason. */
  private boolean followsDivergence(Blame blame) {
    OperatorCall call = blame.call();
    return divergence != null
        && hasHugeInput(blame)
        && (!Objects.equals(call.step(), divergence.step())
            || call.phase() != OperatorCall.Phase.FORWARD);
  }

  private static boolean hasHugeInput(Blame blame) {
    return blame.type() != CauseType.DOMAIN
        && blame.mask() == null
        && blame.call().inputs().stream()
            .anyMatch(input -> input.isFinite() && Math.max(-input.min(), input.max()) >= HUGE);
  }

  private static Occurrence occurrence(Reported first, long line) {
    return new NonFiniteWording(first.blame()).occurrence(line).warningIf(first.warning());
  }
}
