package dev.weir.diff.format.torch;

import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorFileContents.SupportedTensor;
import dev.weir.diff.file.TensorUse;
import dev.weir.diff.file.zip.ZipReader;
import dev.weir.dump.format.UniqueNames;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One of PyTorch's zip archives while it is read. A reader takes the members that it understands,
 * and adds what it finds in them; the members that are left are reported as skipped.
 */
final class TorchArchive {
  /** The members that only describe the archive. */
  private static final Set<String> BOOKKEEPING =
      Set.of(
          "version",
          "archive_format",
          "archive_version",
          ".format_version",
          ".storage_alignment",
          ".data/version",
          ".data/serialization_id");

  final ByteOrder order;

  private final String root;
  private final Map<String, ZipReader.ZipMember> left = new LinkedHashMap<>();
  private final TensorFileContents contents = new TensorFileContents();
  private final UniqueNames names = new UniqueNames();

  /** Opens an archive whose members' names are taken relative to a root, which may be empty. */
  TorchArchive(String root, List<ZipReader.ZipMember> members) throws IOException {
    this.root = root;
    members.forEach(member -> left.put(member.name(), member));
    BOOKKEEPING.forEach(name -> left.remove(root + name));
    order = orderOf(left.remove(root + "byteorder"));
  }

  /** The names of the members under the root that have not been taken. */
  List<String> memberNames() {
    return left.keySet().stream()
        .filter(name -> name.startsWith(root))
        .map(this::relative)
        .toList();
  }

  ZipReader.@Nullable ZipMember take(String name) {
    return left.remove(root + name);
  }

  /** Takes every member in a folder, and returns them by their names within it. */
  Map<String, ZipReader.ZipMember> takeFolder(String folder) {
    var taken = new LinkedHashMap<String, ZipReader.ZipMember>();
    for (String name : memberNames()) {
      if (name.startsWith(folder)) {
        taken.put(name.substring(folder.length()), left.remove(root + name));
      }
    }
    return taken;
  }

  /** Adds what a part of the archive holds, under new names. */
  void add(TensorFileContents part, UnaryOperator<String> rename, TensorUse use) {
    if (use.equals(TensorUse.CONSTANT)) {
      part.tensors()
          .replaceAll(
              each ->
                  each instanceof SupportedTensor read
                      ? new SupportedTensor(read.name(), read.tensor(), use)
                      : each);
    }
    contents.addPart(part, rename, names);
  }

  /** Records a member as skipped, with a reason of the reader's own. */
  void skip(ZipReader.ZipMember member, String reason, boolean couldHoldTensors) {
    contents
        .skipped()
        .add(
            new TensorFileContents.SkippedBytes(
                relative(member.name()),
                reason,
                RawBytes.of(member.storageFrom(0, false)),
                couldHoldTensors));
  }

  /** Records the members that are left as skipped, and returns all that was found. */
  TensorFileContents finish() throws IOException {
    for (ZipReader.ZipMember member : left.values()) {
      contents.skipMember(relative(member.name()), member.storageFrom(0, false));
    }
    return contents;
  }

  private String relative(String name) {
    return name.startsWith(root) ? name.substring(root.length()) : name;
  }

  private static ByteOrder orderOf(ZipReader.@Nullable ZipMember member) throws IOException {
    if (member == null) {
      return ByteOrder.LITTLE_ENDIAN;
    }
    try (InputStream in = member.open()) {
      boolean big = new String(in.readNBytes(3), StandardCharsets.US_ASCII).equals("big");
      return big ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN;
    }
  }
}
