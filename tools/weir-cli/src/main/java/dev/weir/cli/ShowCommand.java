package dev.weir.cli;

import dev.weir.diff.judge.Overview;
import dev.weir.diff.judge.PassedOver;
import dev.weir.diff.judge.Progress;
import dev.weir.diff.source.Side;
import dev.weir.dump.format.Steps;
import dev.weir.report.ShowReport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code weir show}. */
@Command(
    name = "show",
    description = "Lists the tensors in a file, a folder or a run, with statistics.",
    footer = {
      "",
      "Examples:",
      "  weir show model.safetensors",
      "  weir show --steps 2 --only '*.weight' weir-out/run"
    })
final class ShowCommand implements Callable<Integer> {
  @Mixin final TensorOptions options = new TensorOptions();

  @Parameters(paramLabel = "PATH", description = "Anything that `weir diff` reads.")
  Path path = Path.of("");

  private final Console console;

  ShowCommand(Console console) {
    this.console = console;
  }

  @Override
  public Integer call() throws IOException {
    Steps steps = options.choice.steps();
    Side side =
        Side.read(path)
            .select(options.choice.names()::takes, steps == null ? null : steps::contains);
    if (side.entries.isEmpty()) {
      throw new IOException(path + ": has no tensor that the filters choose");
    }
    var progress = new Progress();
    ShowReport report;
    try (var _ = new ProgressBar(progress, console)) {
      report =
          new ShowReport(
              Overview.of(side, options.choice.threads(), progress),
              side.passedOver(options.choice.names()).stream().map(PassedOver::of).toList(),
              side.warnings);
    }
    switch (options.format) {
      case JSON -> report.json(console.out());
      case CSV -> {
        report.csv(console.out());
        report.notes().forEach(note -> console.say("note: " + note));
        report.allWarnings().forEach(warning -> console.say("warning: " + warning));
      }
      case TEXT -> report.text(options.colour.terminal(console.outShowsColour()), console.out());
    }
    return Exit.CLEAN;
  }
}
