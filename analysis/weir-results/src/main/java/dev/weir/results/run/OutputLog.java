package dev.weir.results.run;

import dev.weir.base.file.RunLayout;
import java.nio.file.Path;
import java.util.Locale;

/** The files in which a run directory keeps a rank's standard streams. */
public enum OutputLog {
  STDOUT,
  STDERR;

  /** This stream's file for one rank. */
  public Path pathIn(Path run, int rank) {
    return RunLayout.rankFolder(run, rank).resolve(this + ".log");
  }

  /** {@code stdout} or {@code stderr}. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
