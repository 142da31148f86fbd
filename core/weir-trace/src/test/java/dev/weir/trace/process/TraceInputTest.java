package dev.weir.trace.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class TraceInputTest {
  private static final int LINE_BYTES = 2048;
  private static final int LINES_UNTIL_RING = RingOutput.WRITES_PER_LOOK;

  @TempDir Path folder;

  @Test
  void whatIsStillOnTheSocketComesBeforeWhatIsInTheRing() throws IOException {
    try (var connection = new Connection(true)) {
      connection.exchange(LINES_UNTIL_RING - 5);
      connection.send(10);
      connection.receive();

      connection.assertAllArrived();
      assertThat(connection.rings).isEmptyDirectory();
      assertThat(connection.usesRing()).isTrue();
    }
  }

  @Test
  void whatAProcessWroteIsReadAfterItHasEnded() throws IOException {
    try (var connection = new Connection(true)) {
      connection.exchange(LINES_UNTIL_RING - 1);
      connection.send(ByteRing.CAPACITY / LINE_BYTES);
      connection.output.close();

      assertThat(connection.receive()).isEqualTo(-1);
      connection.assertAllArrived();
    }
  }

  @Test
  void writesOfAnySizeArriveInOrderWhileTheRingFillsAndWraps() throws Exception {
    try (var connection = new Connection(true)) {
      var writing =
          new FutureTask<>(
              () -> {
                try (OutputStream _ = connection.output) {
                  for (int i = 1; i <= 2_000; i++) {
                    connection.sendBytes(
                        i % 500 == 0 ? 2 * ByteRing.CAPACITY + i : connection.random.nextInt(3000));
                  }
                }
                return null;
              });
      Thread.ofPlatform().daemon().start(writing);
      while (connection.receive() == 0) {
        LockSupport.parkNanos(SocketOutput.FULL_WAIT_NANOS);
      }
      writing.get();

      connection.assertAllArrived();
    }
  }

  @Test
  void aListenerWithNoFolderForRingsGetsOnlyTheTrace() throws IOException {
    try (var connection = new Connection(false)) {
      connection.exchange(3 * LINES_UNTIL_RING);

      connection.assertAllArrived();
      assertThat(connection.input.acceptRequest(connection.received.toByteArray())).isZero();
    }
  }

  @Test
  void aTraceStaysOnTheSocketIfItsRingCannotBeCreated() throws IOException {
    try (var connection = new Connection(true)) {
      Files.delete(connection.rings);
      connection.exchange(3 * LINES_UNTIL_RING);

      connection.assertAllArrived();
      assertThat(connection.usesRing()).isFalse();
    }
  }

  @Test
  void anInterruptedThreadKeepsItsInterruptAndLosesNothing() throws IOException {
    try (var connection = new Connection(true)) {
      connection.exchange(LINES_UNTIL_RING - 1);
      Thread.currentThread().interrupt();
      connection.send(2);
      assertThat(Thread.interrupted()).isTrue();
      connection.exchange(LINES_UNTIL_RING);

      connection.assertAllArrived();
      assertThat(connection.usesRing()).isTrue();
    }
  }

  @Test
  void aWriteFailsOnceTheReaderHasClosed() throws IOException {
    var connection = new Connection(true);
    try (OutputStream _ = connection.output) {
      connection.exchange(LINES_UNTIL_RING);
      connection.input.close();
      connection.channel.close();

      assertThatThrownBy(() -> connection.send(1)).isInstanceOf(IOException.class);
    }
  }

  @Test
  void aWriterDoesNotWaitForAReaderThatWasKilled() throws IOException {
    try (var connection = new Connection(true)) {
      connection.exchange(LINES_UNTIL_RING);
      connection.channel.close();

      assertThatThrownBy(() -> connection.send(ByteRing.CAPACITY / LINE_BYTES + 1))
          .isInstanceOf(IOException.class);
    }
  }

  @Test
  void aRequestThatNamesNoRingIsPartOfTheTrace() throws IOException {
    try (var connection = new Connection(false)) {
      byte[] line = "weir-ring ../../../../file\n".getBytes(StandardCharsets.US_ASCII);

      assertThat(connection.input.acceptRequest(line)).isZero();
    }
  }

  /** Both ends of a connection, with all that has been sent and received over it. */
  private final class Connection implements AutoCloseable {
    final Random random = new Random(21);
    final ByteArrayOutputStream sent = new ByteArrayOutputStream();
    final ByteArrayOutputStream received = new ByteArrayOutputStream();
    final byte[] chunk = new byte[5000];
    final Path rings;
    final OutputStream output;
    final SocketChannel channel;
    final TraceInput input;

    Connection(boolean hasRings) throws IOException {
      Path socket = folder.resolve("trace");
      rings = TraceInput.ringFolder(socket);
      if (hasRings) {
        Files.createDirectory(rings);
      }
      try (var server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
        server.bind(UnixDomainSocketAddress.of(socket));
        output = RingOutput.connect(socket);
        channel = server.accept();
      }
      channel.configureBlocking(false);
      input = new TraceInput(channel, socket);
      byte[] request = Arrays.copyOf(chunk, input.poll(chunk, 0, chunk.length));
      assertThat(input.acceptRequest(request)).isEqualTo(request.length);
    }

    void exchange(int lines) throws IOException {
      for (int i = 0; i < lines; i++) {
        send(1);
        receive();
      }
    }

    void send(int lines) throws IOException {
      for (int i = 0; i < lines; i++) {
        sendBytes(LINE_BYTES);
      }
    }

    void sendBytes(int count) throws IOException {
      byte[] bytes = new byte[count];
      random.nextBytes(bytes);
      output.write(bytes);
      sent.write(bytes);
    }

    /** Reads all that has arrived, and returns what the last poll did. */
    int receive() throws IOException {
      int count;
      while ((count = input.poll(chunk, 0, chunk.length)) > 0) {
        received.write(chunk, 0, count);
      }
      return count;
    }

    /** Sends a byte, and takes it from the socket if it is there. */
    boolean usesRing() throws IOException {
      output.write(0);
      return channel.read(ByteBuffer.allocate(1)) == 0;
    }

    void assertAllArrived() {
      assertThat(Arrays.mismatch(received.toByteArray(), sent.toByteArray())).isEqualTo(-1);
    }

    @Override
    public void close() throws IOException {
      try (output;
          channel) {
        input.close();
      }
    }
  }
}
