package dev.weir.diff.format.distcp;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.format.torch.DistcpMetadata;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads a folder that {@code torch.distributed.checkpoint} wrote as if it were one file, with the
 * shards of each tensor put together.
 */
public final class DistributedCheckpoint {
  private static final String METADATA = ".metadata";
  private static final String DATA = ".distcp";
  private static final Pattern RANK_METADATA = Pattern.compile("__([0-9]{1,9})\\.metadata");
  private static final Pattern RANK_DATA = Pattern.compile("__([0-9]{1,9})_[0-9]+\\.distcp");
  private static final Pattern HUGGING_FACE_SHARD =
      Pattern.compile("shard-[0-9]{5,}-model-([0-9]{5})-of-([0-9]{5})\\.safetensors");

  /** The module of the pickled class, which is named within a metadata file's first bytes. */
  private static final String MODULE = "checkpoint.metadata";

  private static final int HEAD_BYTES = 128;

  private final List<Path> files;
  private final SliceReader reader;
  private final TensorFileContents contents = new TensorFileContents();

  private DistributedCheckpoint(List<Path> entries, SliceReader reader) {
    files = entries.stream().filter(Files::isRegularFile).sorted().toList();
    this.reader = reader;
  }

  /** Whether a file stands for the whole checkpoint in its folder: its metadata or a data file. */
  public static boolean isPart(Path file) throws IOException {
    String name = String.valueOf(file.getFileName());
    boolean isMetadata = name.equals(METADATA) || RANK_METADATA.matcher(name).matches();
    return (isMetadata || name.endsWith(DATA))
        && Files.isRegularFile(file)
        && (!isMetadata || FileStorage.of(file).head(HEAD_BYTES).contains(MODULE));
  }

  /** The folder that a file is in, even if its path is only a name. */
  public static Path folderOf(Path file) {
    return Objects.requireNonNullElse(file.getParent(), Path.of("."));
  }

  /** Whether a folder with these entries holds a checkpoint, even an incomplete one. */
  public static boolean isAmong(List<Path> entries) throws IOException {
    for (Path entry : entries) {
      if (isPart(entry) || (isHuggingFaceShard(entry) && Files.isRegularFile(entry))) {
        return true;
      }
    }
    return false;
  }

  /** Reads the checkpoint among a folder's entries. Its files become the companions. */
  public static TensorFileContents read(Path folder, List<Path> entries, SliceReader reader)
      throws IOException {
    var checkpoint = new DistributedCheckpoint(entries, reader);
    Map<String, SavedValue> values;
    try {
      values = checkpoint.values(folder);
    } catch (UnsupportedExtensionException unsupported) {
      return checkpoint.passOver(unsupported.reason);
    }
    var assembler = new ValueAssembler(checkpoint.contents);
    for (Map.Entry<String, SavedValue> each : values.entrySet()) {
      try {
        assembler.add(each.getKey(), each.getValue());
      } catch (IllegalArgumentException misfit) {
        throw new MalformedFileException(
            folder, "`%s`: %s".formatted(each.getKey(), misfit.getMessage()));
      }
    }
    checkpoint.skipUnusedData();
    return checkpoint.contents;
  }

  /** Lists all the files as skipped, so that the other files of a folder are still compared. */
  private TensorFileContents passOver(String reason) throws IOException {
    var unread = new TensorFileContents();
    for (Path file : files) {
      if (isPart(file)) {
        String name = String.valueOf(file.getFileName());
        FileStorage whole = FileStorage.of(file);
        RawBytes bytes = name.endsWith(DATA) ? RawBytes.of(whole) : DistcpMetadata.bytesOf(whole);
        unread.companions().add(file);
        unread.skipped().add(new TensorFileContents.SkippedBytes(name, reason, bytes, true));
      }
    }
    return unread;
  }

  private Map<String, SavedValue> values(Path folder) throws IOException {
    for (Path file : files) {
      if (file.endsWith(METADATA)) {
        return valuesIn(file);
      }
    }
    Map<Integer, Path> metadata = byRank(RANK_METADATA);
    if (!metadata.isEmpty()) {
      return mergeRanks(folder, metadata);
    }
    List<Path> shards = files.stream().filter(DistributedCheckpoint::isHuggingFaceShard).toList();
    if (shards.isEmpty()) {
      throw incomplete(folder, METADATA);
    }
    requireEveryPart(folder, shards);
    contents.companions().addAll(shards);
    return ShardedSafetensors.read(shards, reader);
  }

  /** A rank writes only the parts of the model that it has tensors of, but some rank has each. */
  private static void requireEveryPart(Path folder, List<Path> shards) throws IOException {
    var found = new BitSet();
    int parts = 0;
    for (Path shard : shards) {
      Matcher name = HUGGING_FACE_SHARD.matcher(String.valueOf(shard.getFileName()));
      if (name.matches()) {
        found.set(Integer.parseInt(name.group(1)));
        parts = Math.max(parts, Integer.parseInt(name.group(2)));
      }
    }
    int missing = found.nextClearBit(1);
    if (missing <= parts) {
      throw incomplete(
          folder,
          String.format(Locale.ROOT, "shard-*-model-%05d-of-%05d.safetensors", missing, parts));
    }
  }

  private Map<String, SavedValue> mergeRanks(Path folder, Map<Integer, Path> metadata)
      throws IOException {
    int last = Math.max(lastRank(metadata), lastRank(byRank(RANK_DATA)));
    var ranks = new RankValues();
    for (int rank = 0; rank <= last; rank++) {
      Path file = metadata.get(rank);
      if (file == null) {
        throw incomplete(folder, "__" + rank + METADATA);
      }
      ranks.add(rank, valuesIn(file));
    }
    return ranks.values();
  }

  private Map<String, SavedValue> valuesIn(Path metadata) throws IOException {
    return MalformedFileException.whileReading(
        metadata, () -> DataFiles.read(metadata, reader, contents));
  }

  /** A rank that has nothing to save still writes a file, in which there is then no tensor. */
  private void skipUnusedData() throws IOException {
    var used = new HashSet<>(contents.companions());
    for (Path file : files) {
      if (file.toString().endsWith(DATA) && !used.contains(file)) {
        contents.companions().add(file);
        FileStorage bytes = FileStorage.of(file);
        if (!MalformedFileException.whileReading(file, () -> isEmptySafetensors(bytes))) {
          contents.skip(
              String.valueOf(file.getFileName()),
              "is not in the checkpoint's metadata, and may be left from an earlier save",
              List.of(bytes));
        }
      }
    }
  }

  private boolean isEmptySafetensors(FileStorage file) throws IOException {
    return ShardedSafetensors.startsWithHeader(file) && reader.read(file).tensors().isEmpty();
  }

  private Map<Integer, Path> byRank(Pattern pattern) {
    var found = new TreeMap<Integer, Path>();
    for (Path file : files) {
      Matcher name = pattern.matcher(String.valueOf(file.getFileName()));
      if (name.matches()) {
        found.put(Integer.valueOf(name.group(1)), file);
      }
    }
    return found;
  }

  private static int lastRank(Map<Integer, Path> files) {
    return files.keySet().stream().max(Comparator.naturalOrder()).orElse(0);
  }

  private static boolean isHuggingFaceShard(Path file) {
    return HUGGING_FACE_SHARD.matcher(String.valueOf(file.getFileName())).matches();
  }

  private static MalformedFileException incomplete(Path folder, String missing) {
    return new MalformedFileException(
        folder,
        "is a distributed checkpoint that lacks `%s`; its save did not finish, or that file was not copied"
            .formatted(missing));
  }
}
