package dev.weir.intercept.recording;

import dev.weir.base.rank.LauncherEnvironment;
import dev.weir.intercept.RecordedProcess;
import dev.weir.intercept.ring.Greeting;
import dev.weir.intercept.ring.Notice;
import dev.weir.intercept.ring.Notices;
import dev.weir.trace.process.ProcessTrace;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The part of a native hook's attachment that is the same for every API: it configures the code of
 * {@code hooks/common}, accepts its greetings, and collects its notices.
 */
public final class NativeRecorder {
  private final NativeApi api;
  private final boolean callStacks;
  private final boolean gated;
  private final boolean shaken;
  private final CallTranslator.Factory translators;
  private @Nullable Notices notices;

  /**
   * Prepares for one run.
   *
   * @param serialized whether commands run one at a time even if they are not shaken
   * @param shaken whether the translators have a scheduler, for which the host pauses
   */
  public NativeRecorder(
      NativeApi api,
      boolean callStacks,
      boolean serialized,
      boolean shaken,
      CallTranslator.Factory translators) {
    this.api = api;
    this.callStacks = callStacks;
    this.shaken = shaken;
    this.translators = translators;
    gated = serialized || shaken;
  }

  /** Whether each command waits at a gate until Weir opens it. */
  public boolean isGated() {
    return gated;
  }

  /** Sets the variables that {@code hook_setting} reads, and removes inherited ones. */
  public void configure(Map<String, String> environment) {
    String prefix = api.variablePrefix();
    environment.compute(prefix + "NO_SITES", (_, _) -> callStacks ? null : "1");
    environment.compute(prefix + "HOLD", (_, _) -> shaken ? "shake" : gated ? "1" : null);
    environment.put(prefix + "RANK_VARIABLES", String.join(" ", LauncherEnvironment.variables()));
    String run = environment.get(ProcessTrace.RUN_VARIABLE);
    if (run != null) {
      notices = notices == null ? Notices.in(Path.of(run)) : notices;
      environment.put(prefix + "NOTICES", notices.folder().resolve(notices.prefix()).toString());
    }
  }

  /** The process behind a connection whose first line is this API's greeting. For any thread. */
  public Optional<RecordedProcess> accept(byte[] firstLine, SocketChannel channel) {
    return Greeting.parse(api.source(), firstLine)
        .map(greeting -> new RecordingSession(api, greeting, channel, gated, translators));
  }

  /** The notices that have been left since the last call. */
  public List<Notice> collectNotices() throws IOException {
    return notices == null ? List.of() : notices.collect();
  }
}
