package dev.weir.diff.format.torch;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.pickle.PickleInput;
import dev.weir.diff.file.pickle.PickleValue;
import dev.weir.diff.file.pickle.Unpickler;
import dev.weir.diff.file.zip.ZipReader;
import dev.weir.tensor.data.Storage;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Set;

/** Finds the pickle and the storages in what {@code torch.save} writes. */
public final class TorchFile {
  /** The magic number that starts a legacy file, as the binary and the text protocols pickle it. */
  private static final List<String> LEGACY_MAGIC =
      List.of("\u008a\nl\u00fc\u009cF\u00f9 j\u00a8P\u0019", "L119547037146038801333356L");

  /** The members that only describe the archive. */
  private static final Set<String> BOOKKEEPING =
      Set.of(
          "data.pkl",
          "version",
          ".format_version",
          ".storage_alignment",
          ".data/version",
          ".data/serialization_id");

  /** The size of TorchScript's {@code constants.pkl} when it lists no constants. */
  private static final int EMPTY_PICKLE_BYTES = 4;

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
    var storages = new LinkedHashMap<String, Storage>();
    ByteOrder order = ByteOrder.LITTLE_ENDIAN;
    var others = new TensorFileContents();
    for (ZipReader.ZipMember member : members) {
      if (member.name().startsWith(root + "data/")) {
        storages.put(
            member.name().substring((root + "data/").length()), member.storageFrom(0, false));
      } else if (member.name().equals(root + "byteorder")) {
        try (InputStream in = member.open()) {
          boolean big = new String(in.readNBytes(3), StandardCharsets.US_ASCII).equals("big");
          order = big ? ByteOrder.BIG_ENDIAN : order;
        }
      } else if (!member.name().startsWith(root)) {
        others.skipMember(member.name(), member.storageFrom(0, false));
      } else if (!isBookkeeping(member.name().substring(root.length()), member.size())) {
        others.skipMember(member.name().substring(root.length()), member.storageFrom(0, false));
      }
    }
    try (InputStream stream = pickle.open()) {
      var in = new PickleInput(stream, pickle.size());
      Object saved = new Unpickler(in).load();
      TensorFileContents contents =
          StateDictFlattener.of(saved, in.position(), new TorchTensors(storages, order));
      contents.skipped().addAll(others.skipped());
      contents.skip(
          "(extra pickle bytes)",
          "follows the end of the pickle",
          List.of(pickle.storageFrom(in.position(), false)));
      return contents;
    }
  }

  private static boolean isBookkeeping(String name, long size) {
    return BOOKKEEPING.contains(name)
        || (name.equals("constants.pkl") && size <= EMPTY_PICKLE_BYTES);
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
              saved, pickleBytes, new TorchTensors(storages, ByteOrder.LITTLE_ENDIAN));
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
