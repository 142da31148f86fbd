package dev.weir.cli;

import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** {@code weir completion}. */
@Command(
    name = "completion",
    description = "Prints a script that completes Weir's commands and options in bash or zsh.",
    footer = {"", "Example:", "  source <(weir completion)"})
final class CompletionCommand implements Runnable {
  @Spec @Nullable CommandSpec spec;

  private final Console console;

  CompletionCommand(Console console) {
    this.console = console;
  }

  @Override
  public void run() {
    console
        .out()
        .print(AutoComplete.bash("weir", Objects.requireNonNull(spec).root().commandLine()));
  }
}
