package dev.weir.cli;

import dev.weir.report.Terminal;
import dev.weir.results.check.SuppressionSet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import picocli.CommandLine.Option;

/** The options of every command that reports findings. */
final class FindingFlags {
  enum ColourMode {
    AUTO,
    ALWAYS,
    NEVER;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }

    Terminal terminal(boolean showsColour) {
      return new Terminal(this == ALWAYS || (this == AUTO && showsColour));
    }
  }

  @Option(names = "--strict", description = "Exit with 1 for warnings too.")
  boolean strict;

  @Option(
      names = "--suppress",
      paramLabel = "FILE",
      description = "Silence the findings that this file's rules match. May be repeated.")
  List<Path> suppressionFiles = new ArrayList<>();

  @Option(
      names = "--source",
      paramLabel = "DIR",
      description = "Also look here for the source lines to quote. May be repeated.")
  List<Path> sourceFolders = new ArrayList<>();

  @Option(
      names = "--color",
      paramLabel = "WHEN",
      description = "auto (on a terminal), always or never.")
  ColourMode colour = ColourMode.AUTO;

  SuppressionSet suppressions() throws IOException {
    return SuppressionSet.read(suppressionFiles);
  }

  /** The folders of {@code --source}, as absolute paths. */
  List<Path> extraSources() throws IOException {
    var folders = new ArrayList<Path>();
    for (Path folder : sourceFolders) {
      if (!Files.isDirectory(folder)) {
        throw new IOException("--source " + folder + ": no such directory");
      }
      folders.add(folder.toAbsolutePath());
    }
    return folders;
  }

  Terminal terminal(boolean showsColour) {
    return colour.terminal(showsColour);
  }
}
