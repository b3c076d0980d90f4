package lemma

// All returns them all, in the order in which they are tried.
func All() []Lemma {
	return []Lemma{
		// A step alone.
		knownLanguageLemma,

		// A write and a read.
		removedItemLemma,
		skippedItemLemma,
		ownMatchLemma,
		writerFirstLemma,
		disabledReaderLemma,
		oneTimeValueLemma,
		overwrittenReaderLemma,
		clampLemma,
		leavesOwnCaseLemma,
		steadyProviderLemma,
		guardedStepLemma,
		staysPresentLemma,
		shrinkingRemovalLemma,
		restoredReaderLemma,
		outsideCaseLemma,
		otherImagePartLemma,

		// Two writes that commute.
		exclusiveConditionsLemma,
		fittingShapesLemma,
		impliedItemLemma,
		bothRestoreLemma,
		removedAnywayLemma,
		equalValuesLemma,
		setOverDefaultLemma,
		distinctItemsLemma,
		imagePartsLemma,

		// Two writes in an order.
		chosenOrderLemma,
		wholeFirstLemma,
		imageFirstLemma,
		takerFirstLemma,

		// Steps that do not meet after all. These come late, so that they take no edge out of an order that works.
		separateKeysLemma,
		separateCasesLemma,
		chainedCasesLemma,
		injectedItemLemma,
		staysFirstLemma,
		keptImmutableLemma,

		// Ordered writes settle.
		disabledEarlierLemma,
		repeatedPairLemma,
		restoredTwiceLemma,
		partCreatesWholeLemma,
		crossedItemsLemma,
		imageRewritesLemma,
		defaultAfterLemma,
		laterDecidesLemma,
		undisturbedLemma,
		actsAgainLemma,
		steadyOrderLemma,
		orderBlindLemma,
		ownFirstContainerLemma,

		// The server as a writer.
		noDefaultThereLemma,
		mirroredSourceLemma,
		disabledWriterLemma,
		wildcardRemovalLemma,
		disabledValueLemma,
		gateSawWriteLemma,
		placeTakenLemma,
		defaultedInputLemma,
		ownConditionLemma,
		storedCopyLemma,
		readsAlikeLemma,
		emptyOrAbsentLemma,

		// A write, by a step or by the server, that gives a reader nothing more to do.
		idleWriteLemma,
		disablingWriteLemma,

		// UPDATE.
		restsWhenIdleLemma,
		overridesAgainLemma,
		steadyMatchLemma,
		innerGateLemma,
		writeBeforeGateLemma,
		writeInBaselineLemma,
		fixedMatchLemma,
		noOtherGateLemma,
	}
}
