package dev.weir.diff.file.zip;

import dev.weir.diff.file.ChecksummedStorage;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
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

/** Locates a zip file's members, so that an uncompressed one can be read in place. */
public final class ZipReader {
  /** The highest compression ratio that deflate can reach. */
  private static final long MAX_DEFLATE_RATIO = 1032;

  private static final int BUFFER_BYTES = 64 << 10;

  /**
   * A file in a zip archive.
   *
   * @param stored its bytes as the archive holds them
   * @param size its uncompressed size
   */
  public record ZipMember(String name, FileStorage stored, boolean deflated, long size, int crc) {
    /** Streams the member. For an uncompressed one, the stream continues past its end. */
    public InputStream open() throws IOException {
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

    /**
     * The member's bytes from an offset on. A deflated member's CRC is always checked, because that
     * costs nothing extra.
     */
    public Storage storageFrom(long offset, boolean checked) {
      if (deflated) {
        return new InflatedStorage(this, offset);
      }
      FileStorage data = stored.slice(offset, size - offset);
      return checked ? new ChecksummedStorage(stored, data, CRC32::new, crc, name) : data;
    }
  }

  /**
   * Everything in a zip file.
   *
   * @param gaps the byte ranges that belong to no member
   */
  public record ZipContents(List<ZipMember> members, List<FileStorage> gaps) {}

  private ZipReader() {}

  /** Reads an archive's central directory. */
  public static ZipContents read(FileStorage file) throws IOException {
    try (var channel = new SliceChannel(file);
        ZipFile zip = open(channel)) {
      List<ZipArchiveEntry> entries = Collections.list(zip.getEntries());
      return new ZipContents(members(file, entries), ZipGaps.of(file, channel, entries));
    }
  }

  private static List<ZipMember> members(FileStorage file, List<ZipArchiveEntry> entries)
      throws IOException {
    var members = new ArrayList<ZipMember>();
    var names = new HashSet<String>();
    for (ZipArchiveEntry entry : entries) {
      if (!names.add(entry.getName())) {
        throw new IllegalArgumentException("has two members named `" + entry.getName() + "`");
      }
      if (!entry.isDirectory()) {
        members.add(
            MalformedFileException.withContext(
                "`" + entry.getName() + "`", () -> member(file, entry)));
      }
    }
    return members;
  }

  private static ZipFile open(SliceChannel channel) {
    try {
      return ZipFile.builder().setSeekableByteChannel(channel).get();
    } catch (IOException | RuntimeException failure) {
      Throwable cause = failure.getCause() == null ? failure : failure.getCause();
      throw new IllegalArgumentException(
          "is a damaged zip file, perhaps cut short"
              + (cause.getMessage() == null ? "" : " (" + cause.getMessage() + ")"),
          failure);
    }
  }

  private static ZipMember member(FileStorage file, ZipArchiveEntry entry) {
    boolean deflated = entry.getMethod() == ZipArchiveEntry.DEFLATED;
    if ((!deflated && entry.getMethod() != ZipArchiveEntry.STORED)
        || entry.getGeneralPurposeBit().usesEncryption()) {
      throw new IllegalArgumentException("is encrypted, or compressed other than by deflate");
    }
    FileStorage stored = file.slice(entry.getDataOffset(), entry.getCompressedSize());
    long size = entry.getSize();
    if (deflated ? size < 0 || size / MAX_DEFLATE_RATIO > stored.size() : size != stored.size()) {
      throw new IllegalArgumentException(
          "claims " + size + " bytes, which its " + stored.size() + " stored bytes cannot give");
    }
    return new ZipMember(entry.getName(), stored, deflated, size, (int) entry.getCrc());
  }
}
