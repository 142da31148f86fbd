package dev.weir.diff.file;

import dev.weir.tensor.data.Storage;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Pattern;

/**
 * Recognizes the logs, configuration and source code that are stored beside checkpoints. Any file
 * that it does not recognize could hold tensors. {@code docs/reference/unread-input.md} lists the
 * rules.
 */
public final class LogsAndConfig {
  /** The reason that is reported for skipping such a file. */
  public static final String REASON = "is a log or configuration";

  private static final int HEAD_BYTES = 1 << 20;

  /** Text with this many decimal fractions counts as data, whatever its layout. */
  private static final int MANY_FRACTIONS = 32;

  /** The number of lines to search for a table's header, which may have a title above it. */
  private static final int HEADER_LINES = 8;

  /** Binary files, which are recognized by name alone. */
  private static final Pattern BINARY =
      Pattern.compile(
          "(?s)(.*\\.)?tfevents\\..*|.*\\.(wandb|pyc|debug_pkl)|.*\\.log(\\.[0-9]+)?\\.gz"
              + "|\\.ds_store|\\._.*|(tokenizer|spiece|sentencepiece(\\.bpe)?)\\.model"
              + "|(fingerprint|keras_metadata)\\.pb");

  /** Text files whose numbers are settings or messages. */
  private static final Pattern TEXT =
      Pattern.compile(
          "(?s).*\\.(log([._-].*)?|[oe][0-9]+(\\.[0-9]+)?|err|ya?ml|toml|ini|cfg|conf|properties|env|lock|pid|gin"
              + "|jinja|md|rst|html|py|sh|sbatch|slurm|java|c|cc|cpp|cu|cl|h|patch|diff|tiktoken)"
              + "|\\.git[a-z]+|checkpoint|latest|license|notice|readme|version|makefile|dockerfile"
              + "|(.*log\\.[0-9]+)|log|stdout|stderr|nohup\\.out|slurm-.*\\.out|graph\\.pbtxt");

  /** Text formats that are also used to store arrays. */
  private static final Pattern TEXT_OR_ARRAY =
      Pattern.compile("(?s).*\\.(txt|out|csv|tsv|jsonl?|xml)");

  /** Settings and source files, into which some tools export whole matrices. */
  private static final Pattern SETTINGS_OR_MATRIX = Pattern.compile("(?s).*\\.(ya?ml|toml|h)");

  /** Names whose last word marks a log or configuration, such as {@code log_rank0.txt}. */
  private static final Pattern LOG_OR_CONFIG_NAME =
      Pattern.compile(
          "(?<![a-z])(config|args|hparams|settings|tokenizer|vocab|merges|trainer_state|logs?"
              + "|metrics|history|progress|options|opts|summary|metadata)"
              + "([^a-z]|rank|worker|node|gpu|train|eval|test|val)*\\.[a-z]+$");

  private static final Pattern LOG_WORD =
      Pattern.compile(
          "(?<![A-Za-z])((?i:step|epoch|iter|iteration|loss|elapsed)|INFO|DEBUG|WARNING)(?![a-z])");

  private static final Pattern LOG_COLUMN =
      Pattern.compile("(?i)(?<![a-z])(step|epoch|iter|iteration|time|timestamp)(?![a-z])");

  private static final Pattern CONTROL = Pattern.compile("[\\x00-\\x06\\x0e-\\x1a\\x1c-\\x1f]");

  private static final String GAP = "[\\s,;\\[\\]]++";
  private static final String NUMBER =
      "[-+]?+(?:[0-9]++(?:\\.[0-9]*+)?+(?:e[-+]?[0-9]++)?+|nan|inf)";
  private static final String FRACTION = "[-+]?+[0-9]++\\.[0-9]++(?:e[-+]?[0-9]++)?+";

  /** Eight numbers in a row, three decimal fractions in a row, or two numbers at the very start. */
  private static final Pattern ARRAY =
      Pattern.compile(
          "(?i)(?<![\\w.])(?:(?:%2$s%1$s){7}%2$s|(?:%3$s%1$s){2}%3$s)|\\A(?:%1$s)?%2$s%1$s%2$s(?:%1$s|\\z)"
              .formatted(GAP, NUMBER, FRACTION));

  private static final Pattern MATRIX =
      Pattern.compile("(?i)(?<![\\w.])(?:%2$s%1$s){31}%2$s".formatted(GAP, NUMBER));

  private static final Pattern A_FRACTION = Pattern.compile("(?<![0-9.])[0-9]++\\.[0-9]++(?!\\.)");

  private LogsAndConfig() {}

  /** Whether a file or an archive member is a log or configuration, by its name and first bytes. */
  public static boolean matches(String path, Storage bytes) throws IOException {
    String name = nameOf(path);
    if (bytes.size() == 0 || BINARY.matcher(name).matches()) {
      return true;
    }
    boolean mayBeArray = !TEXT.matcher(name).matches();
    if (mayBeArray && !TEXT_OR_ARRAY.matcher(name).matches()) {
      return false;
    }
    String head = head(bytes);
    if (CONTROL.matcher(head).find()) {
      return false;
    }
    if (LOG_OR_CONFIG_NAME.matcher(name).find()) {
      return true;
    }
    if (!mayBeArray) {
      return !SETTINGS_OR_MATRIX.matcher(name).matches() || !MATRIX.matcher(head).find();
    }
    if (name.matches("(?s).*\\.([ct]sv|jsonl)")
        && head.lines().limit(HEADER_LINES).anyMatch(LOG_COLUMN.asPredicate())) {
      return true;
    }
    boolean ample =
        bytes.size() > HEAD_BYTES
            || A_FRACTION.matcher(head).results().skip(MANY_FRACTIONS - 1).findAny().isPresent();
    return !ARRAY.matcher(head).find() && (!ample || LOG_WORD.matcher(head).find());
  }

  /** The same test by name alone, for a file that cannot be opened. */
  public static boolean matchesByName(String path) {
    return BINARY.matcher(nameOf(path)).matches() || TEXT.matcher(nameOf(path)).matches();
  }

  /** Whether a folder holds only a tool's own records. */
  public static boolean isToolFolder(Path folder) {
    return folder.endsWith(".git")
        || folder.endsWith("__pycache__")
        || folder.endsWith(".ipynb_checkpoints")
        || folder.endsWith(".cache/huggingface/download");
  }

  private static String nameOf(String path) {
    return path.substring(path.lastIndexOf('/') + 1).toLowerCase(Locale.ROOT);
  }

  /** The first bytes, one per char. */
  private static String head(Storage bytes) throws IOException {
    try (Storage.Reader reader = bytes.open();
        Arena arena = Arena.ofConfined()) {
      MemorySegment head = arena.allocate(Math.min(HEAD_BYTES, bytes.size()));
      reader.read(0, head);
      return StandardCharsets.ISO_8859_1.decode(head.asByteBuffer()).toString();
    }
  }
}
