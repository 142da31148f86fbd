package dev.weir.cli;

import dev.weir.run.TargetCommand;
import picocli.CommandLine.Command;

/** {@code weir classpath}. */
@Command(
    name = "classpath",
    description = "Prints the class path on which a Java program finds Weir.",
    footer = {"", "Example, with a JDK 25:", "  javac -cp \"$(weir classpath)\" Program.java"})
final class ClasspathCommand implements Runnable {
  private final Console console;

  ClasspathCommand(Console console) {
    this.console = console;
  }

  @Override
  public void run() {
    console.out().println(TargetCommand.libraries());
  }
}
