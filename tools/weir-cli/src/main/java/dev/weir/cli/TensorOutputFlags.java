package dev.weir.cli;

import java.util.Locale;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options of every command that prints tensors. */
final class TensorOutputFlags {

  enum TensorFormat {
    TEXT,
    JSON,
    CSV;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  @Mixin final TensorSelectionFlags selection = new TensorSelectionFlags();

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description = "text (the default), json or csv.")
  TensorFormat format = TensorFormat.TEXT;

  @Option(
      names = "--color",
      paramLabel = "WHEN",
      description = "auto (on a terminal), always or never.")
  FindingFlags.ColourMode colour = FindingFlags.ColourMode.AUTO;
}
