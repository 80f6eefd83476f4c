package run

// Ledger adds up what a run's agents have spent. It counts turns as they end, so a rewind takes nothing back,
// and a replayed result adds nothing. The zero value is ready for a run's first event, or for a RunResumed.
type Ledger struct {
	total Usage
	// visits holds what was spent inside each visit that has not completed.
	visits map[Path]Usage
	// open holds, by their step and oldest first, the cost that each turn which has not ended has reported so far.
	open map[Path][]float64
	// countsTurns is unset in an execution that awf 0.11.0 recorded, where only results hold tokens.
	countsTurns bool
	// parkedTokens holds the tokens of such an execution's parked conversations, which their next results repeat.
	parkedTokens map[Path]Tokens
}

// SumUsage returns the total of a run's events.
func SumUsage(events []Event) Usage {
	var ledger Ledger
	for _, event := range events {
		ledger.Apply(event)
	}
	return ledger.Settled()
}

// Total returns what the turns that have ended spent.
func (l *Ledger) Total() Usage { return l.total }

// Settled is Total for a run that may have been killed. It includes the turns that never ended.
func (l *Ledger) Settled() Usage {
	total := l.total
	for path := range l.open {
		total = total.Plus(l.unended(path))
	}
	return total
}

// UnderWay returns the cost that the open turns inside a step have reported. The empty path stands for the whole run.
func (l *Ledger) UnderWay(inside Path) (spent Usage) {
	for path := range l.open {
		if inside == "" || inside.Holds(path) {
			spent = spent.Plus(Usage{Cost: l.unended(path).Cost})
		}
	}
	return spent
}

// unended returns what a step's open turns have reported, which may be less than they have cost.
func (l *Ledger) unended(path Path) (spent Usage) {
	for _, cost := range l.open[path] {
		spent = spent.Plus(Usage{Cost: cost, CostMissing: true})
	}
	return spent
}

// Inside returns what was spent in all attempts of a visit that has not completed, and in the states that it holds.
func (l *Ledger) Inside(visit Path) Usage { return l.visits[visit] }

// Apply adds the run's next event, and returns what that event has spent.
func (l *Ledger) Apply(event Event) (spent Usage) {
	if l.visits == nil {
		l.visits, l.open, l.parkedTokens = map[Path]Usage{}, map[Path][]float64{}, map[Path]Tokens{}
	}
	switch event.Kind {
	case RunStarted:
		l.countsTurns = event.Run.CountsTurns
	case RunResumed:
		for path := range l.open {
			l.add(path, l.unended(path))
		}
		clear(l.open)
		l.countsTurns = event.Resume.Usage != nil
		if l.countsTurns {
			l.total = *event.Resume.Usage
		}
	case TurnStarted:
		l.open[event.Path] = append(l.open[event.Path], 0)
	case TurnSpent:
		if turns := l.open[event.Path]; len(turns) > 0 {
			turns[len(turns)-1] = event.Turn.Usage.Cost
		}
	case TurnEnded:
		if turns := l.open[event.Path]; len(turns) > 1 {
			l.open[event.Path] = turns[1:]
		} else {
			delete(l.open, event.Path)
		}
		spent = event.Turn.Usage
		l.add(event.Path, spent)
	case StepFinished:
		if !l.countsTurns && event.Result.Tokens.Total() > 0 {
			spent = l.addOldResult(event.Path, event.Result)
		}
		if len(l.visits) > 0 && event.Result.Status == Completed && event.Path == event.Path.Owner() {
			delete(l.visits, event.Path.Visit())
		}
	}
	return spent
}

func (l *Ledger) add(path Path, spent Usage) {
	l.total = l.total.Plus(spent)
	for holder := range path.Holders() {
		if holder == holder.Visit() {
			l.visits[holder] = l.visits[holder].Plus(spent)
		}
	}
}

func (l *Ledger) addOldResult(path Path, result *Result) Usage {
	spent := Usage{Tokens: result.Tokens, CostMissing: true}
	spent.Tokens.Input = max(spent.Tokens.Input-l.parkedTokens[path].Input, 0)
	spent.Tokens.Output = max(spent.Tokens.Output-l.parkedTokens[path].Output, 0)
	delete(l.parkedTokens, path)
	if result.Status == Parked {
		l.parkedTokens[path] = result.Tokens
	}
	l.add(path, spent)
	return spent
}
