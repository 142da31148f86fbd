package dev.weir.diff.format;

import dev.weir.diff.file.DeclaredTypes;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.zip.ZipReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a file's format is recognized by: its name, its first bytes, and an archive's members. */
final class FileProbe {
  private static final int HEAD_BYTES = 512;

  private final FileStorage file;
  private final String head;
  private final DeclaredTypes declared;
  private ZipReader.@Nullable ZipContents archive;

  FileProbe(Path path) throws IOException {
    this(FileStorage.of(path));
  }

  FileProbe(FileStorage file) throws IOException {
    this(file, DeclaredTypes.none());
  }

  FileProbe(FileStorage file, DeclaredTypes declared) throws IOException {
    this.file = file;
    this.declared = declared;
    head = file.head(HEAD_BYTES);
  }

  FileStorage file() {
    return file;
  }

  /** What the user has said about the types that the file does not state. */
  DeclaredTypes declared() {
    return declared;
  }

  /** The file's first bytes, one per char. */
  String head() {
    return head;
  }

  /** At most this many of the file's first bytes. */
  String head(int bytes) {
    return head.substring(0, Math.min(bytes, head.length()));
  }

  boolean startsWith(String magic) {
    return head.startsWith(magic);
  }

  boolean nameEndsWith(String suffix) {
    return file.file().toString().endsWith(suffix);
  }

  boolean isLfsPointer() {
    return startsWith("version https://git-lfs");
  }

  boolean isZip() {
    return startsWith("PK\3\4") || startsWith("PK\5\6");
  }

  /** The contents of a zip archive. Any other file has none. */
  ZipReader.ZipContents archive() throws IOException {
    if (archive == null) {
      archive = isZip() ? ZipReader.read(file) : new ZipReader.ZipContents(List.of(), List.of());
    }
    return archive;
  }

  List<ZipReader.ZipMember> members() throws IOException {
    return archive().members();
  }

  /** The members of a zip archive whose whole names match a regular expression. */
  List<ZipReader.ZipMember> members(String pattern) throws IOException {
    return members().stream().filter(member -> member.name().matches(pattern)).toList();
  }

  boolean hasMember(String pattern) throws IOException {
    return !members(pattern).isEmpty();
  }
}
