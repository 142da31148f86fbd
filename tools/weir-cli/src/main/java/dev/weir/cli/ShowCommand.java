package dev.weir.cli;

import dev.weir.diff.file.DeclaredTypes;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.set.TensorSet;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.diff.summary.TensorSummary;
import dev.weir.dump.settings.StepSelection;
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
      "  weir show --dtype float16 --shape -1,768 logits.bin",
      "  weir show --steps 2 --only '*.weight' weir-out/run"
    })
final class ShowCommand implements Callable<Integer> {
  @Mixin final TensorOutputFlags options = new TensorOutputFlags();

  @Parameters(paramLabel = "PATH", description = "Anything that `weir diff` reads.")
  Path path = Path.of("");

  private final Console console;

  ShowCommand(Console console) {
    this.console = console;
  }

  @Override
  public Integer call() throws IOException {
    StepSelection steps = options.selection.steps();
    DeclaredTypes declared = options.selection.declaredTypes();
    TensorSet tensors =
        TensorSetReader.read(path, declared)
            .select(options.selection.names()::accepts, steps == null ? null : steps::contains);
    declared.requireAllUsed();
    if (tensors.entries().isEmpty()) {
      throw new IOException(path + ": has no tensor that the filters choose");
    }
    var progress = new ReadProgress();
    ShowReport report;
    try (var _ = new ProgressBar(progress, console)) {
      report =
          new ShowReport(
              TensorSummary.of(tensors, options.selection.threads(), progress),
              tensors.allUnread(options.selection.names()).stream().map(UnreadInput::of).toList(),
              tensors.warnings());
    }
    switch (options.format) {
      case JSON -> report.json(console.out());
      case CSV -> {
        report.csv(console.out());
        report.notes().forEach(note -> console.printMessage("note: " + note));
        report.allWarnings().forEach(warning -> console.printMessage("warning: " + warning));
      }
      case TEXT -> report.text(options.colour.terminal(console.outShowsColour()), console.out());
    }
    return ExitCodes.CLEAN;
  }
}
