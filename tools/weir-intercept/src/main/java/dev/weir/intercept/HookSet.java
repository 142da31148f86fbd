package dev.weir.intercept;

import dev.weir.results.check.CheckedTrace;
import dev.weir.schedule.SchedulePlan;
import dev.weir.trace.process.ProcessTrace;
import dev.weir.trace.producer.TraceProducer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The hooks of one command, which the launcher treats as one.
 *
 * @param hooks in the order in which they are consulted; a later one's variables replace an earlier
 *     one's
 */
public record HookSet(List<Hook> hooks) {
  /** Attaches them all to one run. If one fails, those before it are closed. */
  public AttachedHooks attach(@Nullable SchedulePlan plan) throws IOException {
    var attachments = new ArrayList<Attachment>();
    var attached = new AttachedHooks(attachments, variables(), requirements());
    try {
      for (Hook hook : hooks) {
        attachments.add(hook.attach(plan));
      }
    } catch (IOException | RuntimeException failure) {
      try (attached) {
        throw failure;
      }
    }
    return attached;
  }

  /** The environment variables that are the same in every run. */
  public Map<String, String> variables() {
    var variables = new HashMap<String, String>();
    hooks.forEach(hook -> variables.putAll(hook.variables()));
    return variables;
  }

  /** Whether the user has turned off the tracing of any producer. */
  public boolean isAnyTracingOff() {
    return hooks.stream().anyMatch(Hook::isTracingOff);
  }

  /** Where a program must reach a step for it to be dumped; see {@link Hook#dumpRequirement}. */
  public String dumpRequirements() {
    return hooks.reversed().stream()
        .flatMap(hook -> hook.dumpRequirement().stream())
        .collect(Collectors.joining(" or "));
  }

  /** Whether a trace comes from a producer whose commands {@code weir shake} can reorder. */
  public boolean canShake(CheckedTrace trace) {
    return canShake(trace.producer());
  }

  private boolean canShake(TraceProducer producer) {
    return shakeable().anyMatch(support -> producer == support.producer());
  }

  /** The warning for a run that has a trace which {@link #canShake} rejects. */
  public String notShakenWarning() {
    return "a process that uses neither %s was checked, and not shaken%s"
        .formatted(shakeableApis(" nor "), unsupportedExplanations());
  }

  /**
   * Why a shake could hold back no command.
   *
   * @param sawCommands whether a producer reported commands that it could not hold back
   */
  public String whyNothingWasHeld(boolean sawCommands) {
    if (sawCommands) {
      return shakeable()
          .flatMap(support -> support.synchronousDevices().stream())
          .collect(
              Collectors.joining(
                  " and ", "the device runs each on the thread that enqueues it, as ", " do"));
    }
    return "the program must enqueue commands through "
        + shakeableApis(" or ")
        + unsupportedExplanations();
  }

  private String unsupportedExplanations() {
    return shakeSupport(ShakeSupport.Unsupported.class)
        .filter(support -> !canShake(support.producer()))
        .map(support -> "; " + support.explanation())
        .collect(Collectors.joining());
  }

  /** The first hook is Weir's own runtime, so in reverse the list ends with Weir's own means. */
  private String requirements() {
    return hooks.reversed().stream()
        .flatMap(hook -> hook.requirement().stream())
        .collect(
            Collectors.joining(
                ", ",
                "the program must ",
                ", or write a trace to $" + ProcessTrace.SOCKET_VARIABLE));
  }

  private String shakeableApis(String separator) {
    return shakeable().map(ShakeSupport.Supported::api).collect(Collectors.joining(separator));
  }

  private Stream<ShakeSupport.Supported> shakeable() {
    return shakeSupport(ShakeSupport.Supported.class);
  }

  private <T extends ShakeSupport> Stream<T> shakeSupport(Class<T> kind) {
    return hooks.stream()
        .flatMap(hook -> hook.shakeSupport().stream())
        .filter(kind::isInstance)
        .map(kind::cast);
  }
}
