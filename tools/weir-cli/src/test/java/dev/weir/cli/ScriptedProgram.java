package dev.weir.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Builds a shell script whose processes send ready-made traces, which is quicker than any JVM. */
public final class ScriptedProgram {
  public static final String EXIT = "{\"op\":\"exit\"}\n";
  public static final String SYNC = "{\"op\":\"device_sync\"}\n";

  /** Sends a file, and then stays connected for as many seconds as it is told. */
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

  static String header(String source) {
    return "{\"op\":\"trace\",\"version\":1,\"source\":\"%s\",\"pid\":77}\n".formatted(source);
  }

  /** Two writes that nothing orders, at two lines of a helper; with no caller, at no site. */
  public static String race(String buffer, String caller) {
    String launch =
        "{\"op\":\"launch\",\"name\":\"fill\",\"stream\":\"%s\",\"writes\":[{\"buffer\":\"%s\"}]%s}\n";
    String site = caller == null ? "" : ",\"site\":[\"helper.c:%s\",\"" + caller + "\"]";
    return "{\"op\":\"alloc\",\"buffer\":\"%s\",\"bytes\":8}\n".formatted(buffer)
        + launch.formatted("a", buffer, site.formatted(1))
        + launch.formatted("b", buffer, site.formatted(2))
        + SYNC
        + "{\"op\":\"free\",\"buffer\":\"%s\"}\n".formatted(buffer);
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
