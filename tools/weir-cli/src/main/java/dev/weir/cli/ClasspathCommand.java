package dev.weir.cli;

import java.io.File;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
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
    console.out().println(libraries());
  }

  /** The class path on which a program finds Weir's libraries: Weir's own, without picocli. */
  static String libraries() {
    return Pattern.compile(File.pathSeparator)
        .splitAsStream(System.getProperty("java.class.path"))
        .map(entry -> Path.of(entry).toAbsolutePath())
        .filter(entry -> !String.valueOf(entry.getFileName()).startsWith("picocli"))
        .map(Path::toString)
        .collect(Collectors.joining(File.pathSeparator));
  }
}
