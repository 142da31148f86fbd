package dev.weir.diff.source;

import dev.weir.base.json.Json;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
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

/** Reads one of mxRec's sparse tables: a folder of keys, and one for each set of rows. */
final class SparseTable {
  private static final String KEYS = "key";
  private static final int MAX_ATTRIBUTE_BYTES = 4096;

  private SparseTable() {}

  /** The PyTorch side has a folder for each rank, and an old saver a file for each. */
  static boolean read(Path table, TensorSet into) throws IOException {
    boolean found = readSlices(table, null, into);
    for (Listing.Match rank : Listing.matching(table, "rank([0-9]{1,9})")) {
      found |= readSlices(rank.path(), rank.number(1), into);
    }
    return found;
  }

  private static boolean readSlices(Path folder, @Nullable Integer rank, TensorSet into)
      throws IOException {
    List<Listing.Match> slices =
        Listing.matching(folder.resolve(KEYS), "(slice(?:_([0-9]{1,9}))?)\\.data");
    for (Listing.Match slice : slices) {
      String name = slice.name().group(1);
      Integer whose = slice.name().group(2) == null ? rank : Integer.valueOf(slice.number(2));
      StoredTensor keys = tensor(folder.resolve(KEYS), name, true, rank != null, into);
      List<Path> parts =
          Listing.of(folder).stream()
              .filter(part -> Files.isDirectory(part) && !part.endsWith(KEYS))
              .toList();
      for (Path part : parts.isEmpty() ? List.of(folder.resolve(KEYS)) : parts) {
        StoredTensor rows = parts.isEmpty() ? keys : tensor(part, name, false, rank != null, into);
        into.entries.add(
            new TensorEntry(
                Listing.nameOf(part),
                new TensorEntry.Place(null, whose, into.entries.size()),
                MalformedFileException.in(
                    part.resolve(name + ".data"), () -> new TensorEntry.Elements(rows, keys)),
                Provenance.NONE));
      }
    }
    return !slices.isEmpty();
  }

  private static StoredTensor tensor(
      Path part, String slice, boolean keys, boolean sizeFirst, TensorSet into) throws IOException {
    record Attributes(DataType type, List<Long> shape) {}
    Path file = part.resolve(slice + ".attribute");
    Attributes attributes =
        MalformedFileException.in(
            file,
            () -> {
              FileStorage stored = FileStorage.of(file);
              ByteBuffer bytes =
                  stored.slice(0, Math.min(stored.size(), MAX_ATTRIBUTE_BYTES)).bytes();
              // A count of rows may start with a brace's byte, but has a zero at its end.
              if (bytes.limit() >= Long.BYTES
                  && bytes.get(0) == '{'
                  && bytes.get(Long.BYTES - 1) != 0) {
                Json json = Json.read(file);
                return new Attributes(
                    IndexEntry.type(json.get("data_type")), json.get("shape").counts());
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
    Path data = part.resolve(slice + ".data");
    into.files.claimAll(List.of(file, data));
    return MalformedFileException.in(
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
