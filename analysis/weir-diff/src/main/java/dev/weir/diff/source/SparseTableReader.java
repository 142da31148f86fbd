package dev.weir.diff.source;

import dev.weir.base.json.Json;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads an mxRec sparse table: a folder of keys, and a folder for each tensor of rows. */
final class SparseTableReader {
  private static final String KEYS = "key";
  private static final int MAX_ATTRIBUTE_BYTES = 4096;

  private SparseTableReader() {}

  /** mxRec's PyTorch version writes a folder per rank, and an old saver writes a file per rank. */
  static boolean read(Path table, TensorCollector into) throws IOException {
    boolean found = readSlices(table, null, into);
    for (SortedListing.NameMatch rank : SortedListing.matching(table, "rank([0-9]{1,9})")) {
      found |= readSlices(rank.path(), rank.number(1), into);
    }
    return found;
  }

  private static boolean readSlices(Path folder, @Nullable Integer rank, TensorCollector into)
      throws IOException {
    List<SortedListing.NameMatch> slices =
        SortedListing.matching(folder.resolve(KEYS), "(slice(?:_([0-9]{1,9}))?)\\.data");
    for (SortedListing.NameMatch slice : slices) {
      String name = slice.name().group(1);
      Integer owningRank = slice.name().group(2) == null ? rank : Integer.valueOf(slice.number(2));
      StoredTensor keys = readSlice(folder.resolve(KEYS), name, true, rank != null, into);
      List<Path> columnFolders =
          SortedListing.visible(folder).stream()
              .filter(
                  columnFolder -> Files.isDirectory(columnFolder) && !columnFolder.endsWith(KEYS))
              .toList();
      for (Path columnFolder :
          columnFolders.isEmpty() ? List.of(folder.resolve(KEYS)) : columnFolders) {
        StoredTensor rows =
            columnFolders.isEmpty()
                ? keys
                : readSlice(columnFolder, name, false, rank != null, into);
        into.set.add(
            new TensorEntry(
                SortedListing.nameOf(columnFolder),
                new TensorEntry.RunPosition(null, owningRank, into.set.size()),
                MalformedFileException.whileReading(
                    columnFolder.resolve(name + ".data"),
                    () -> new TensorEntry.Elements(rows, keys)),
                Provenance.NONE));
      }
    }
    return !slices.isEmpty();
  }

  private static StoredTensor readSlice(
      Path columnFolder, String slice, boolean keys, boolean sizeFirst, TensorCollector into)
      throws IOException {
    record Attributes(DataType type, List<Long> shape) {}
    Path file = columnFolder.resolve(slice + ".attribute");
    Attributes attributes =
        MalformedFileException.whileReading(
            file,
            () -> {
              FileStorage stored = FileStorage.of(file);
              ByteBuffer bytes =
                  stored.slice(0, Math.min(stored.size(), MAX_ATTRIBUTE_BYTES)).bytes();
              // Old savers write JSON. A binary row count may also start with the byte of a brace,
              // but
              // its eighth byte is zero.
              if (bytes.limit() >= Long.BYTES
                  && bytes.get(0) == '{'
                  && bytes.get(Long.BYTES - 1) != 0) {
                Json json = Json.read(file);
                return new Attributes(
                    IndexEntry.parseType(json.get("data_type")), json.get("shape").counts());
              }
              if (stored.size() != (keys ? 2L : 3L) * Long.BYTES) {
                throw new IllegalArgumentException(
                    "has %s bytes, and should have %s"
                        .formatted(stored.size(), (keys ? 2L : 3L) * Long.BYTES));
              }
              var numbers = new ArrayList<Long>();
              while (bytes.hasRemaining()) {
                numbers.add(bytes.getLong());
              }
              return new Attributes(
                  typeOfSize(sizeFirst ? numbers.removeFirst() : numbers.removeLast(), keys),
                  numbers);
            });
    Path data = columnFolder.resolve(slice + ".data");
    into.claims.claimAll(List.of(file, data));
    return MalformedFileException.whileReading(
        data, () -> StoredTensor.packed(attributes.type, attributes.shape, FileStorage.of(data)));
  }

  private static DataType typeOfSize(long size, boolean keys) {
    DataType type = keys ? DataType.INT64 : DataType.FLOAT32;
    if (size != type.bytes()) {
      throw new IllegalArgumentException(
          "says that an element has " + size + " bytes, and not " + type.bytes());
    }
    return type;
  }
}
