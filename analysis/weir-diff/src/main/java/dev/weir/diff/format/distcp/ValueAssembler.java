package dev.weir.diff.format.distcp;

import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorFileContents.SupportedTensor;
import dev.weir.diff.file.TensorFileContents.UnsupportedTensor;
import dev.weir.diff.format.distcp.SavedValue.SavedChunk;
import dev.weir.dump.format.UniqueNames;
import dev.weir.tensor.data.Box;
import dev.weir.tensor.data.ChunkedStorage;
import dev.weir.tensor.data.Encoding;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Turns a checkpoint's values into tensors and items. Of each tensor only the first chunk is parsed
 * now, to learn what it holds. The others are parsed when their elements are read.
 */
final class ValueAssembler {
  /** An optimizer's list of parameter indices, which is no data however long it is. */
  private static final Pattern PARAMETER_INDEX =
      Pattern.compile("(.*\\.)?param_groups\\.[0-9]+\\.params");

  private final TensorFileContents into;
  private final UniqueNames names = new UniqueNames();

  ValueAssembler(TensorFileContents into) {
    this.into = into;
  }

  /** Adds a value. Throws {@link IllegalArgumentException} if its chunks do not fit together. */
  void add(String name, SavedValue value) throws IOException {
    if (value.type() == null) {
      addParts(name, parse(name, value.chunks().getFirst()));
      return;
    }
    List<SavedChunk> chunks =
        value.chunks().stream().filter(chunk -> chunk.box().length() > 0).toList();
    Box.requireTiling(value.shape(), chunks.stream().map(SavedChunk::box).toList());
    if (value.chunks().isEmpty()) {
      String reason = "has no elements and no chunks";
      var description = new RawBytes(value.type() + " " + value.shape(), List.of());
      into.tensors().add(new UnsupportedTensor(names.unique(name), reason, description));
      return;
    }
    SavedChunk first = (chunks.isEmpty() ? value.chunks() : chunks).getFirst();
    TensorFileContents contents = parse(name, first);
    StoredTensor sample = loneTensorOf(contents);
    if (sample != null && (chunks.size() <= 1 || !sample.isQuantized())) {
      StoredTensor whole = assemble(name, value.shape(), chunks, sample);
      into.tensors().add(new SupportedTensor(names.unique(name), whole));
    } else if (chunks.size() <= 1) {
      addParts(name, contents);
    } else {
      addUnsupported(name, value, chunks);
    }
  }

  private static StoredTensor assemble(
      String name, List<Long> shape, List<SavedChunk> chunks, StoredTensor sample)
      throws IOException {
    // PyTorch gives an empty shard any shape that has no elements.
    if (Shapes.length(shape) == 0) {
      return encodedLike(sample, StoredTensor.inMemory(sample.type(), shape, MemorySegment.NULL));
    }
    List<LazyChunk> lazy =
        chunks.stream().map(chunk -> new LazyChunk(name, chunk, sample.typeName())).toList();
    lazy.getFirst().accept(sample);
    return lazy.size() == 1
        ? sample
        : encodedLike(sample, ChunkedStorage.tensor(sample.type(), shape, lazy));
  }

  private void addUnsupported(String name, SavedValue value, List<SavedChunk> chunks) {
    List<SavedChunk> sorted =
        chunks.stream().sorted((one, other) -> one.box().compareTo(other.box())).toList();
    var bytes =
        new RawBytes(
            value.type() + " " + sorted.stream().map(SavedChunk::box).toList(),
            sorted.stream().map(SavedChunk::bytes).toList());
    String reason = "has shards of a type or a class that Weir cannot put together";
    into.tensors().add(new UnsupportedTensor(names.unique(name), reason, bytes));
  }

  /** Adds what was found within a value, as if its name were a key of a {@code torch.save} file. */
  private void addParts(String name, TensorFileContents parts) {
    if (PARAMETER_INDEX.matcher(name).matches()) {
      parts.skipped().removeIf(part -> part.name().equals(TensorFileContents.NAMELESS));
    }
    // A chunk in a safetensors file has the value's name already.
    into.addPart(
        parts, part -> part.equals(name) ? name : TensorFileContents.nameWithin(name, part), names);
  }

  private static TensorFileContents parse(String name, SavedChunk chunk) throws IOException {
    return MalformedFileException.whileReading(
        chunk.file(), () -> MalformedFileException.withContext("`" + name + "`", chunk.contents()));
  }

  /** The tensor of a chunk that holds nothing else, even if a subclass wraps it. */
  private static @Nullable StoredTensor loneTensorOf(TensorFileContents contents) {
    return contents.skipped().isEmpty()
            && contents.tensors().size() == 1
            && contents.tensors().getFirst() instanceof SupportedTensor lone
        ? lone.tensor()
        : null;
  }

  private static StoredTensor encodedLike(StoredTensor sample, StoredTensor whole) {
    Encoding encoding = sample.encoding();
    return encoding == null || sample.isQuantized() ? whole : whole.withEncoding(encoding);
  }

  private static final class LazyChunk implements ChunkedStorage.Chunk {
    private final String name;
    private final SavedChunk saved;
    private final String type;

    /** Two threads may both parse it, and get equal results. */
    private volatile @Nullable StoredTensor values;

    LazyChunk(String name, SavedChunk saved, String type) {
      this.name = name;
      this.saved = saved;
      this.type = type;
    }

    @Override
    public Box box() {
      return saved.box();
    }

    @Override
    public StoredTensor values() throws IOException {
      StoredTensor known = values;
      return known != null ? known : accept(loneTensorOf(parse(name, saved)));
    }

    StoredTensor accept(@Nullable StoredTensor found) throws IOException {
      if (found == null || !found.typeName().equals(type) || !found.shape().equals(box().shape())) {
        throw new MalformedFileException(
            saved.file(),
            "the chunk %s of `%s` should be %s %s, and is %s; the files may be of different saves"
                .formatted(
                    box(), name, type, box().shape(), found == null ? "something else" : found));
      }
      values = found;
      return found;
    }
  }
}
