package weir.samples;

import java.util.List;
import java.util.StringJoiner;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** A queue of four-word sentences that use every word equally often, so that no key is hot. */
public final class SentenceSpout extends QueueSpout {
  static final int WORDS = 4;

  /** String.hashCode's base. Words spelled as numbers in it hash to consecutive values. */
  private static final int LETTERS = 31;

  static final int VOCABULARY = LETTERS * LETTERS * LETTERS;

  private static final long serialVersionUID = 1;

  /** Shuffles the vocabulary, with which it shares no factor. */
  private static final long STRIDE = 20_251;

  static String sentence(long sequence) {
    StringJoiner sentence = new StringJoiner(" ");
    for (int i = 0; i < WORDS; i++) {
      long n = (sequence * WORDS + i) % VOCABULARY * STRIDE % VOCABULARY;
      sentence.add("" + letter(n / LETTERS / LETTERS) + letter(n / LETTERS) + letter(n));
    }
    return sentence.toString();
  }

  private static char letter(long digit) {
    return (char) ('A' + digit % LETTERS);
  }

  @Override
  List<Object> tuple(long sequence) {
    return new Values(sentence(sequence));
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("sentence"));
  }
}
