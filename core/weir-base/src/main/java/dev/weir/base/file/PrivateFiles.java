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

/** Creates files and folders that only their owner can open. It never replaces an existing one. */
public final class PrivateFiles {
  private PrivateFiles() {}

  /** Creates an empty file. */
  public static Path createEmpty(Path file) throws IOException {
    return Files.createFile(file, mode(file, "rw-------"));
  }

  /** Creates a file and opens it. An interrupt does not close the stream. */
  public static OutputStream create(Path file) throws IOException {
    return Files.newOutputStream(createEmpty(file), StandardOpenOption.WRITE);
  }

  /** Creates a folder. */
  public static Path createFolder(Path folder) throws IOException {
    return Files.createDirectory(folder, mode(folder, "rwx------"));
  }

  /** Creates a folder unless it exists. Missing parents get the default permissions. */
  public static Path createFolders(Path folder) throws IOException {
    Path parent = folder.toAbsolutePath().normalize().getParent();
    if (parent != null && !Files.isDirectory(parent)) {
      Files.createDirectories(parent);
    }
    return Files.createDirectories(folder, mode(folder, "rwx------"));
  }

  /** Creates a file with its contents atomically, unless it exists, and returns whether it did. */
  public static boolean publish(Path file, byte[] contents) throws IOException {
    Path draft = Files.createTempFile(file.toAbsolutePath().resolveSibling(""), ".", ".partial");
    try {
      Files.write(draft, contents);
      try {
        Files.createLink(file, draft);
      } catch (FileSystemException | UnsupportedOperationException _) {
        // Without hard links, two simultaneous callers may both succeed.
        Files.move(draft, file);
      }
      return true;
    } catch (FileAlreadyExistsException _) {
      return false;
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  /** The permissions for a file that is meant to be shared: whatever the umask allows. */
  public static FileAttribute<?>[] sharedPermissions(Path file) {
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
