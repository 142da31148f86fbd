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

/** A running {@code addr2line} for one file. Without one, or once it fails, it knows nothing. */
final class Addr2line implements AutoCloseable {
  /** The innermost function's name, and the lines from the innermost outward. */
  record Answer(String function, List<Symbolizer.Line> lines) {}

  private static final Answer NOTHING = new Answer("", List.of());
  private static final Pattern LINE =
      Pattern.compile("(.+):([1-9][0-9]{0,8})( \\(discriminator [0-9]+\\))?");

  /** An answer may have any length, so this is asked next, and its echo marks the end. */
  private static final String END = "0xffffffff";

  /** LLVM's comes first: GNU's 2.40 can give a line of a header the including file's name. */
  private static final Optional<Path> TOOL =
      Executables.find(Executables.namesInLlvm("llvm-addr2line"), System.getenv())
          .or(() -> Executables.find(List.of("addr2line"), System.getenv()));

  private @Nullable Process process;

  Addr2line(String file) {
    if (TOOL.isPresent()) {
      try {
        var builder = new ProcessBuilder(TOOL.get().toString(), "-a", "-f", "-i", "-C", "-e", file);
        builder.environment().remove("DEBUGINFOD_URLS");
        process = builder.redirectError(ProcessBuilder.Redirect.DISCARD).start();
      } catch (IOException _) {
        // Sites are then symbols.
      }
    }
  }

  Answer ask(long address) {
    if (process == null) {
      return NOTHING;
    }
    try {
      Writer question = process.outputWriter(StandardCharsets.UTF_8);
      question.write("0x" + Long.toHexString(address) + "\n" + END + "\n");
      question.flush();
      return read(process.inputReader(StandardCharsets.UTF_8));
    } catch (IOException _) {
      close();
      return NOTHING;
    }
  }

  @Override
  public void close() {
    if (process != null) {
      process.destroy();
      process = null;
    }
  }

  private static Answer read(BufferedReader in) throws IOException {
    var _ = next(in);
    String innermost = next(in);
    var lines = new ArrayList<Symbolizer.Line>();
    for (String name = innermost; !name.matches("0x0*ffffffff"); name = next(in)) {
      Matcher line = LINE.matcher(next(in));
      if (line.matches() && !line.group(1).equals("??")) {
        lines.add(new Symbolizer.Line(line.group(1), Integer.parseInt(line.group(2))));
      }
    }
    var _ = next(in);
    var _ = next(in);
    return new Answer(innermost, lines);
  }

  private static String next(BufferedReader in) throws IOException {
    String line = in.readLine();
    if (line == null) {
      throw new IOException("addr2line has ended");
    }
    return line;
  }
}
