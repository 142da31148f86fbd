package dev.weir.intercept;

import java.util.List;

/**
 * What hooks say about a run that has ended.
 *
 * @param warnings why a clean verdict would mean less than it seems to
 * @param notes what else the user should know
 */
public record HookDiagnostics(List<String> warnings, List<String> notes) {
  /** Nothing to say. */
  public static final HookDiagnostics NONE = new HookDiagnostics(List.of(), List.of());
}
