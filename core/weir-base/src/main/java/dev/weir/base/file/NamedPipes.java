package dev.weir.base.file;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Creates named pipes, for which the JDK has no call. */
public final class NamedPipes {
  private NamedPipes() {}

  /** Creates all of these pipes in one folder, with one run of {@code mkfifo}. */
  public static void create(Path folder, List<String> names) throws IOException {
    var command = new ArrayList<>(List.of("mkfifo"));
    names.forEach(name -> command.add(folder.resolve(name).toString()));
    if (new ProcessBuilder(command).start().onExit().join().exitValue() != 0) {
      throw new IOException(folder + ": named pipes cannot be made there");
    }
  }
}
