package dev.weir.dump.writer;

import dev.weir.base.process.ExitHook;
import dev.weir.dump.settings.DumpSettings;
import dev.weir.trace.process.ProcessTrace;
import java.nio.file.Path;

/** Holds the process-wide dump, which is configured by environment variables. */
public final class ProcessDump {
  private static final Dumper DUMPER = start();

  private ProcessDump() {}

  /** The dump, which saves nothing unless the environment enables it. */
  public static Dumper get() {
    return DUMPER;
  }

  private static Dumper start() {
    String run = System.getenv().getOrDefault(ProcessTrace.RUN_VARIABLE, "");
    DumpSettings settings = DumpSettings.OFF;
    try {
      DumpSettings asked = DumpSettings.from(System.getenv());
      if (asked.isEnabled() && run.isEmpty()) {
        throw new IllegalArgumentException(ProcessTrace.RUN_VARIABLE + " is not set");
      }
      settings = asked;
    } catch (IllegalArgumentException malformed) {
      Dumper.warn(
          "nothing is dumped, since WEIR_DUMP cannot be followed: " + malformed.getMessage());
    }
    var dumper = new Dumper(Path.of(run), settings);
    if (settings.isEnabled()) {
      ExitHook.unlessSignalled("weir-dump-exit", dumper::closeAndDrain);
    }
    return dumper;
  }
}
