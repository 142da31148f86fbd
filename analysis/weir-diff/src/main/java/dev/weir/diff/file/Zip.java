package dev.weir.diff.file;

import dev.weir.tensor.data.Storage;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.zip.CRC32;
import java.util.zip.Inflater;
import java.util.zip.InflaterInputStream;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry;
import org.apache.commons.compress.archivers.zip.ZipFile;

/** Finds where a zip file's members lie, so that a stored one can be read in place. */
final class Zip {
  /** Deflate can do no better. */
  private static final long BEST_RATIO = 1032;

  private static final int BUFFER_BYTES = 64 << 10;

  record Member(String name, FileStorage stored, boolean deflated, long size, int crc) {
    /** Its bytes, and for a stored one, whatever follows them in the file. */
    InputStream open() throws IOException {
      InputStream raw =
          Channels.newInputStream(FileChannel.open(stored.file()).position(stored.start()));
      if (!deflated) {
        return new BufferedInputStream(raw);
      }
      return new BufferedInputStream(
          new InflaterInputStream(raw, new Inflater(true), BUFFER_BYTES) {
            @Override
            public void close() throws IOException {
              inf.end();
              super.close();
            }
          });
    }

    /** A deflated one is always checked, since that costs nothing more. */
    Storage from(long offset, boolean checked) {
      if (deflated) {
        return new InflatedStorage(this, offset);
      }
      FileStorage data = stored.slice(offset, size - offset);
      return checked ? new CheckedStorage(stored, data, CRC32::new, crc, name) : data;
    }
  }

  /**
   * All of a zip file.
   *
   * @param gaps the stretches that belong to no member
   */
  record Archive(List<Member> members, List<FileStorage> gaps) {}

  private Zip() {}

  static Archive read(FileStorage file) throws IOException {
    List<ZipArchiveEntry> entries = entries(file);
    var members = new ArrayList<Member>();
    var names = new HashSet<String>();
    for (ZipArchiveEntry entry : entries) {
      if (!names.add(entry.getName())) {
        throw new IllegalArgumentException("has two members named `" + entry.getName() + "`");
      }
      if (!entry.isDirectory()) {
        members.add(
            MalformedFileException.within("`" + entry.getName() + "`", () -> member(file, entry)));
      }
    }
    return new Archive(members, ZipGaps.of(file, entries));
  }

  private static List<ZipArchiveEntry> entries(FileStorage file) throws IOException {
    try (FileChannel channel = FileChannel.open(file.file())) {
      try (ZipFile zip = ZipFile.builder().setSeekableByteChannel(channel).get()) {
        return Collections.list(zip.getEntries());
      } catch (IOException | RuntimeException failure) {
        Throwable cause = failure.getCause() == null ? failure : failure.getCause();
        throw new IllegalArgumentException(
            "is a damaged zip file, perhaps cut short"
                + (cause.getMessage() == null ? "" : " (" + cause.getMessage() + ")"),
            failure);
      }
    }
  }

  private static Member member(FileStorage file, ZipArchiveEntry entry) {
    boolean deflated = entry.getMethod() == ZipArchiveEntry.DEFLATED;
    if ((!deflated && entry.getMethod() != ZipArchiveEntry.STORED)
        || entry.getGeneralPurposeBit().usesEncryption()) {
      throw new IllegalArgumentException("is encrypted, or compressed other than by deflate");
    }
    FileStorage stored = file.slice(entry.getDataOffset(), entry.getCompressedSize());
    long size = entry.getSize();
    if (deflated ? size < 0 || size / BEST_RATIO > stored.size() : size != stored.size()) {
      throw new IllegalArgumentException(
          "claims " + size + " bytes, which its " + stored.size() + " stored bytes cannot give");
    }
    return new Member(entry.getName(), stored, deflated, size, (int) entry.getCrc());
  }
}
