package dev.weir.diff.source;

import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorUse;
import dev.weir.diff.format.TensorFileReader;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorOrigin;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.format.Provenance;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What every source reader writes to: the set being built, and the record of the files it has read.
 */
final class TensorCollector {
  /** The file or folder that is being read. */
  final Path path;

  final TensorSet.Builder set;
  final FileClaims claims;

  TensorCollector(Path path) {
    this.path = path;
    set = new TensorSet.Builder(path);
    claims = new FileClaims(set);
  }

  /** Adds a file's tensors, under their own names. */
  void addFile(Path file, TensorFileContents contents) {
    addSkipped(file, contents, "", null, null);
    contents.items().forEach(set::putItem);
    Set<String> graphModules = Set.copyOf(contents.modules().values());
    for (TensorFileContents.FileTensor member : contents.tensors()) {
      var place = new TensorEntry.RunPosition(null, null, set.size());
      TensorUse use =
          member instanceof TensorFileContents.SupportedTensor found
              ? found.use()
              : TensorUse.VALUE;
      set.add(
          new TensorEntry(member.name(), place, contentOf(file, member), Provenance.NONE),
          new TensorOrigin(
              file,
              contents.format(),
              use,
              contents.modules().get(member.name()),
              graphModules,
              contents.readers().getOrDefault(member.name(), 0) > 1));
    }
  }

  /** Claims a file, and adds its skipped parts as unread, with a prefix on their names. */
  void addSkipped(
      Path file,
      TensorFileContents contents,
      String prefix,
      @Nullable Integer step,
      @Nullable Integer rank) {
    claims.claim(file);
    claims.claimAll(contents.companions());
    for (TensorFileContents.SkippedBytes each : contents.skipped()) {
      set.addUnread(
          prefix + each.name(),
          step,
          rank,
          new TensorEntry.Unreadable(
              file, each.reason(), each.bytes(), each.couldHoldTensors(), each.auxiliary()));
    }
  }

  /**
   * Reads a run's file that must hold exactly one tensor, whose name, step and rank the caller
   * knows.
   */
  TensorEntry.Content readSingleTensor(
      Path file, String name, @Nullable Integer step, @Nullable Integer rank) throws IOException {
    TensorFileContents contents = TensorFileReader.read(file);
    addSkipped(file, contents, name + "/", step, rank);
    return singleTensorOf(file, contents);
  }

  /** The tensor of a file that must hold exactly one. */
  static TensorEntry.Content singleTensorOf(Path file, TensorFileContents contents)
      throws IOException {
    List<TensorFileContents.FileTensor> members = contents.tensors();
    if (members.size() != 1) {
      throw new MalformedFileException(file, "should hold one tensor, and holds " + members.size());
    }
    return contentOf(file, members.getFirst());
  }

  static TensorEntry.Content contentOf(Path file, TensorFileContents.FileTensor member) {
    return switch (member) {
      case TensorFileContents.SupportedTensor(_, StoredTensor tensor, TensorUse use) ->
          new TensorEntry.Elements(tensor, null, use);
      case TensorFileContents.UnsupportedTensor(
              _,
              String reason,
              RawBytes bytes,
              boolean auxiliary) ->
          new TensorEntry.Unreadable(file, reason, bytes, true, auxiliary);
    };
  }
}
