package dev.weir.intercept.symbol;

import dev.weir.base.process.Executables;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Looks up the addresses of one file in a running {@code addr2line}. If there is none, or once it
 * fails, every address is unknown.
 */
final class Addr2line implements AutoCloseable {
  /** The innermost function's name, and the lines from the innermost outward. */
  record Location(String function, List<FileLine> lines) {}

  private static final Location UNKNOWN = new Location("", List.of());
  private static final Pattern LINE =
      Pattern.compile("(.+):([1-9][0-9]{0,8})( \\(discriminator [0-9]+\\))?");

  /** An answer may have any length, so this address is sent next, and its echo marks the end. */
  private static final String END_MARKER = "0xffffffff";

  /** LLVM's comes first: GNU's 2.40 can give a line of a header the including file's name. */
  private static final Optional<Path> TOOL =
      Executables.find(Executables.llvmToolNames("llvm-addr2line"), System.getenv())
          .or(() -> Executables.find(List.of("addr2line"), System.getenv()));

  private @Nullable Process process;

  Addr2line(String file) {
    if (TOOL.isPresent()) {
      try {
        var builder = new ProcessBuilder(TOOL.get().toString(), "-a", "-f", "-i", "-C", "-e", file);
        builder.environment().remove("DEBUGINFOD_URLS");
        process = builder.redirectError(ProcessBuilder.Redirect.DISCARD).start();
      } catch (IOException _) {
        // Frames then show symbols in place of lines.
      }
    }
  }

  Location lookUp(long address) {
    if (process == null) {
      return UNKNOWN;
    }
    try {
      Writer request = process.outputWriter(StandardCharsets.UTF_8);
      request.write("0x" + Long.toHexString(address) + "\n" + END_MARKER + "\n");
      request.flush();
      return read(process.inputReader(StandardCharsets.UTF_8));
    } catch (IOException _) {
      close();
      return UNKNOWN;
    }
  }

  @Override
  public void close() {
    if (process != null) {
      process.destroy();
      process = null;
    }
  }

  private static Location read(BufferedReader in) throws IOException {
    var _ = readLine(in);
    String innermost = readLine(in);
    var lines = new ArrayList<FileLine>();
    for (String name = innermost; !name.matches("0x0*ffffffff"); name = readLine(in)) {
      Matcher line = LINE.matcher(readLine(in));
      if (line.matches() && !line.group(1).equals("??")) {
        lines.add(new FileLine(line.group(1), Integer.parseInt(line.group(2))));
      }
    }
    var _ = readLine(in);
    var _ = readLine(in);
    return new Location(innermost, lines);
  }

  private static String readLine(BufferedReader in) throws IOException {
    String line = in.readLine();
    if (line == null) {
      throw new IOException("addr2line has ended");
    }
    return line;
  }
}
