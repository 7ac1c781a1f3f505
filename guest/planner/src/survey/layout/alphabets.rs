//! Whether a word could be from a language that Windows-1252 was made for.

/// The letters beyond ASCII of French, Spanish, Portuguese, Italian and Catalan, Dutch and German, the Nordic
/// languages, and Icelandic.
const ALPHABETS: [&str; 7] =
    ["àâæçéèêëîïôœùûüÿ", "áéíñóúüºª", "áàâãçéêíóôõúü", "àçèéìíïòóùúü", "äéèëïöüß", "äåæéöøüšž", "áæðéíóöúýþ"];

/// Other Latin alphabets turn into letters that no one language has together, or has in that place: `Dvoøák`,
/// `Gyõr`, `Babiæ`, `Eskiþehir`.
pub(crate) fn is_western(word: &str) -> bool {
    let word = word.to_lowercase();
    let letters: Vec<char> = word.chars().collect();
    for (at, letter) in letters.iter().enumerate() {
        let next = letters.get(at + 1);
        let is_misplaced = match letter {
            'ì' | 'ù' => next.is_some(),
            'æ' => next.is_none(),
            'õ' => next != Some(&'e'),
            'þ' => at > 0,
            _ => false,
        };
        if is_misplaced {
            return false;
        }
    }
    ALPHABETS.iter().any(|alphabet| letters.iter().all(|letter| letter.is_ascii() || alphabet.contains(*letter)))
}
