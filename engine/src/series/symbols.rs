//! Finding symbols.

fn prefix(library: &LibraryEntry) -> Key {
    Key::new(b's').number(library.id)
}

impl View {
    /// The symbol's entry, even where all its vintages are reverted.
    pub fn find_symbol(&self, library: &LibraryEntry, name: &str, at: u64) -> Result<Option<Symbol>> {
        self.lookup(prefix(library), name, at)
    }

    /// The library's entries, even those whose vintages are all reverted.
    pub fn symbol_entries(&self, library: &LibraryEntry, at: u64) -> Result<Vec<(String, Symbol)>> {
        self.named(prefix(library), at)
    }

    pub fn symbols(&self, library: &LibraryEntry, at: u64) -> Result<Vec<(String, Symbol)>> {
        let mut symbols = self.symbol_entries(library, at)?;
        symbols.retain(|(_, symbol)| symbol.exists());
        Ok(symbols)
    }

    pub fn symbol(&self, library: &LibraryEntry, name: &str, at: u64) -> Result<Symbol> {
        let Some(symbol) = self.find_symbol(library, name, at)?.filter(Symbol::exists) else {
            let (mut symbols, wanted) = (self.symbols(library, at)?, name.to_lowercase());
            symbols.sort_by_cached_key(|(held, _)| !held.to_lowercase().contains(&wanted));
            let held = some_of(symbols.iter().map(|(held, _)| format!("{held:?}")));
            return Err(not_found!(
                "library {:?} has no symbol {name:?}{}; it has: {held}",
                library.name,
                at_commit(at)
            ));
        };
        Ok(symbol)
    }

    pub fn bind_symbol(&mut self, library: &LibraryEntry, name: &str, symbol: Option<&Symbol>) {
        self.bind(prefix(library), name, symbol);
    }

    pub fn tip(&self, symbol: u64) -> Result<Tip> {
        if symbol == UNBORN {
            return Ok(Tip::default());
        }
        Ok(self.index.get(Table::Catalog, &Key::new(b't').number(symbol))?.unwrap_or_default())
    }

    pub fn put_tip(&mut self, symbol: u64, tip: Tip) {
        self.index.put(Table::Catalog, Key::new(b't').number(symbol), &tip);
    }

    /// The symbol with the columns that its witnessed vintages alone show.
    pub fn witnessed(&self, symbol: Symbol, mode: Mode, at: u64) -> Result<Symbol> {
        let mut witnessed = Symbol { layouts: Vec::new(), ..symbol.clone() };
        for vintage in self
            .live_vintages(symbol.id, Place::FIRST, Place::LAST, at)?
            .iter()
            .filter(|vintage| !vintage.reconstructed)
        {
            witnessed.show(mode, vintage.place, names(&vintage.columns), true);
        }
        if !witnessed.exists() {
            witnessed.layouts.push(Layout { from: Place::LAST, names: symbol.shown_or_first(Place::FIRST).into() });
        }
        Ok(witnessed)
    }

    /// Works a symbol's entry out from all its vintages. A replaced vintage keeps its say in the
    /// types, so that it fits when a revert brings it back.
    pub fn derive_symbol(&self, id: u64, mode: Mode) -> Result<Symbol> {
        let mut symbol = Symbol::new(id);
        for vintage in self.vintages(id, Place::FIRST, Place::LAST) {
            let vintage = vintage?;
            if vintage.status(NEWEST) != Some(Status::Reverted) {
                symbol.widen(&vintage.columns)?;
            }
            if vintage.is_live(NEWEST) {
                symbol.show(mode, vintage.place, names(&vintage.columns), true);
            }
        }
        Ok(symbol)
    }
}
