package dev.weir.run;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Random;
import org.jspecify.annotations.Nullable;

/**
 * Reserves disk space while a run lasts, so that its findings and exit status can still be stored
 * if the disk fills up. The file is unlinked at once, so nothing is left behind however Weir ends.
 */
final class DiskReserve implements AutoCloseable {
  private static final int BYTES = 128 << 10;

  private @Nullable FileChannel file;

  /** Reserves as much as there is room for. */
  DiskReserve(Path folder) {
    // A file system that compresses would store no zeros.
    byte[] noise = new byte[BYTES];
    new Random(0).nextBytes(noise);
    try {
      file =
          FileChannel.open(
              Files.createTempFile(folder, ".", ".reserve"),
              StandardOpenOption.WRITE,
              StandardOpenOption.DELETE_ON_CLOSE);
      file.write(ByteBuffer.wrap(noise));
    } catch (IOException _) {
      // The run goes ahead, and says so if its findings cannot be stored.
    }
  }

  @Override
  public void close() throws IOException {
    if (file != null) {
      file.close();
    }
  }
}
