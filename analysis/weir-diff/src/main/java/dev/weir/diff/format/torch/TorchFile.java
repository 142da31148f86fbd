package dev.weir.diff.format.torch;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorUse;
import dev.weir.diff.file.pickle.PickleInput;
import dev.weir.diff.file.pickle.PickleValue;
import dev.weir.diff.file.pickle.PickledBytes;
import dev.weir.diff.file.pickle.Unpickler;
import dev.weir.diff.file.zip.ZipReader;
import dev.weir.tensor.data.Storage;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Finds the pickles and the storages in what {@code torch.save} and TorchScript write. */
public final class TorchFile {
  /** The magic number that starts a legacy file, as the binary and the text protocols pickle it. */
  private static final List<String> LEGACY_MAGIC =
      List.of("\u008a\nl\u00fc\u009cF\u00f9 j\u00a8P\u0019", "L119547037146038801333356L");

  private TorchFile() {}

  /** Whether a file's first bytes, one per char, are those of the legacy format. */
  public static boolean hasLegacyMagic(String head) {
    return LEGACY_MAGIC.stream().anyMatch(head::contains);
  }

  /**
   * Reads the zip format. The checksums of uncompressed members are not verified, because PyTorch
   * can omit them and ignores them itself.
   */
  public static TensorFileContents readZip(
      ZipReader.ZipMember pickle, List<ZipReader.ZipMember> members) throws IOException {
    String root = pickle.name().substring(0, pickle.name().indexOf('/') + 1);
    var archive = new TorchArchive(root, members);
    archive.add(readPickle(archive, "data"), name -> name, TensorUse.VALUE);
    // TorchScript's code refers to its constants by these names.
    archive.add(readPickle(archive, "constants"), name -> "CONSTANTS.c" + name, TensorUse.CONSTANT);
    ZipReader.ZipMember inputs = archive.take("traced_inputs.pkl");
    if (inputs != null) {
      archive.skip(inputs, "has the shapes of a trace's inputs, and not their values", false);
    }
    return archive.finish();
  }

  /** Reads {@code NAME.pkl}, if there is one, whose storages are in the folder {@code NAME}. */
  private static TensorFileContents readPickle(TorchArchive archive, String name)
      throws IOException {
    ZipReader.ZipMember pickle = archive.take(name + ".pkl");
    if (pickle == null) {
      return new TensorFileContents();
    }
    var storages = new LinkedHashMap<String, Storage>();
    archive
        .takeFolder(name + "/")
        .forEach((key, member) -> storages.put(key, member.storageFrom(0, false)));
    try (InputStream stream = pickle.open()) {
      var in = new PickleInput(stream, pickle.size());
      Object saved = new Unpickler(in).load();
      var bytes = new PickledBytes(pickle.storageFrom(0, false));
      TensorFileContents contents =
          StateDictFlattener.of(
              saved, in.position(), bytes, new TorchTensors(storages, archive.order));
      contents.skip(
          "(extra pickle bytes)",
          "follows the end of the pickle",
          List.of(pickle.storageFrom(in.position(), false)));
      return contents;
    }
  }

  /**
   * Reads the pickle that follows the header of an npy file of objects. Returns nothing unless it
   * holds tensors, and is one object, such as a dictionary, or a list of arrays.
   *
   * @param pickle the same bytes as the stream has
   */
  public static Optional<TensorFileContents> readNpyPickle(InputStream stream, Storage pickle)
      throws IOException {
    var in = new PickleInput(stream, pickle.size());
    Optional<Object> saved = NumpyArrays.objectsOf(new Unpickler(in).loadArrays());
    if (saved.isEmpty()) {
      return Optional.empty();
    }
    var bytes = new PickledBytes(pickle);
    var noStorages = new TorchTensors(Map.of(), ByteOrder.LITTLE_ENDIAN);
    TensorFileContents contents =
        StateDictFlattener.of(saved.get(), in.position(), bytes, noStorages);
    contents.skip(
        TensorFileContents.EXTRA_BYTES,
        "follows the end of the pickle",
        List.of(bytes.from(in.position())));
    return contents.tensors().isEmpty() ? Optional.empty() : Optional.of(contents);
  }

  /**
   * Reads the legacy format: three pickles that describe the writer, the object, its storages'
   * keys, and then the storages' bytes.
   */
  public static TensorFileContents readLegacy(FileStorage file) throws IOException {
    try (InputStream stream = new BufferedInputStream(Files.newInputStream(file.file()))) {
      var in = new PickleInput(stream, file.size());
      for (int i = 0; i < 3; i++) {
        var _ = new Unpickler(in).load();
      }
      var unpickler = new Unpickler(in);
      Object saved = unpickler.load();
      long pickleBytes = in.position();
      var widths = new HashMap<String, Integer>();
      for (PickleValue reference : unpickler.references) {
        TorchStorage.of(reference).ifPresent(each -> widths.put(each.key(), widthOf(each)));
      }
      var storages = new LinkedHashMap<String, Storage>();
      for (Object key : PickleValue.itemsOf(new Unpickler(in).load())) {
        Integer width = widths.get(key instanceof String text ? text : "");
        if (width == null) {
          throw new IllegalArgumentException("lists a storage that no tensor uses");
        }
        long count = in.number(Long.BYTES);
        long bytes = count < 0 || count > Long.MAX_VALUE / width ? Long.MAX_VALUE : count * width;
        storages.put((String) key, file.slice(in.position(), bytes));
        var _ = in.skip(bytes);
      }
      TensorFileContents contents =
          StateDictFlattener.of(
              saved,
              pickleBytes,
              new PickledBytes(file),
              new TorchTensors(storages, ByteOrder.LITTLE_ENDIAN));
      contents.skip(
          TensorFileContents.EXTRA_BYTES,
          "follows the last storage, and may be another save",
          List.of(file.slice(in.position(), file.size() - in.position())));
      return contents;
    }
  }

  /**
   * A legacy file gives lengths in elements, so nothing after a storage of unknown type can be
   * located.
   */
  private static int widthOf(TorchStorage storage) {
    return storage
        .type()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "`" + storage.className() + "` is not a storage type that Weir knows"))
        .bytes();
  }
}
