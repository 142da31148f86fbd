package dev.weir.base.file;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;

/** Makes files and folders that only their owner can open, and never replaces one. */
public final class PrivateFiles {
  private PrivateFiles() {}

  /** A new, empty file. */
  public static Path touch(Path file) throws IOException {
    return Files.createFile(file, mode(file, "rw-------"));
  }

  /** A new file. An interrupt does not close its stream. */
  public static OutputStream create(Path file) throws IOException {
    return Files.newOutputStream(touch(file), StandardOpenOption.WRITE);
  }

  /** A new folder. */
  public static Path createFolder(Path folder) throws IOException {
    return Files.createDirectory(folder, mode(folder, "rwx------"));
  }

  /** A folder that may be there already. Those above it are made as any other would be. */
  public static Path createFolders(Path folder) throws IOException {
    Path above = folder.toAbsolutePath().normalize().getParent();
    if (above != null && !Files.isDirectory(above)) {
      Files.createDirectories(above);
    }
    return Files.createDirectories(folder, mode(folder, "rwx------"));
  }

  /** Makes a whole file appear at once, unless there is one, and says whether it did. */
  public static boolean publish(Path file, byte[] contents) throws IOException {
    Path draft = Files.createTempFile(file.toAbsolutePath().resolveSibling(""), ".", ".partial");
    try {
      Files.write(draft, contents);
      try {
        Files.createLink(file, draft);
      } catch (FileSystemException | UnsupportedOperationException _) {
        // Without hard links, two that come at the very same time may both succeed.
        Files.move(draft, file);
      }
      return true;
    } catch (FileAlreadyExistsException _) {
      return false;
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  /** The mode of a file that is meant to be passed on: whatever the umask allows. */
  public static FileAttribute<?>[] shared(Path file) {
    return mode(file, "rw-rw-rw-");
  }

  private static FileAttribute<?>[] mode(Path path, String permissions) {
    return path.getFileSystem().supportedFileAttributeViews().contains("posix")
        ? new FileAttribute<?>[] {
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(permissions))
        }
        : new FileAttribute<?>[0];
  }
}
