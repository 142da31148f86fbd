package dev.weir.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Builds a shell script whose processes send ready-made traces, which is quicker than any JVM. */
public final class ScriptedProgram {
  /** Sends a file, and then stays connected for as many seconds as its second argument says. */
  private static final String SENDER =
      """
      use Socket;
      $SIG{PIPE} = 'IGNORE';
      socket(my $weir, PF_UNIX, SOCK_STREAM, 0);
      connect($weir, sockaddr_un($ENV{WEIR_TRACE_SOCKET})) or exit;
      open(my $trace, '<', $ARGV[0]) or die $!;
      while (read($trace, my $bytes, 65536)) { syswrite($weir, $bytes) }
      sleep($ARGV[1]);
      """;

  private final Path folder;
  private final StringBuilder script = new StringBuilder();

  public ScriptedProgram(Path folder) throws IOException {
    this.folder = folder;
    Files.writeString(folder.resolve("send.pl"), SENDER);
  }

  /** The command that sends a trace. */
  public String sender(String trace, int lingerSeconds) throws IOException {
    Path file = Files.writeString(Files.createTempFile(folder, "trace", ".txt"), trace);
    return "perl '%s' '%s' %s".formatted(folder.resolve("send.pl"), file, lingerSeconds);
  }

  public ScriptedProgram send(String trace) throws IOException {
    return then(sender(trace, 0));
  }

  public ScriptedProgram then(String line) {
    script.append(line).append('\n');
    return this;
  }

  /** Writes it as {@code program.sh}. */
  public void write() throws IOException {
    Files.writeString(folder.resolve("program.sh"), script);
  }
}
