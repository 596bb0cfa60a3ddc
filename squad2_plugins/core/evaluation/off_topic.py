"""Invented passages on unrelated subjects, each with one question, to mismatch with a file's own text.

Training and calibration have separate sets, so that a threshold is fitted on passages that the model has not seen.
"""

CALIBRATION_PASSAGES = {
    "Where does the marsh warbler spend the winter?": (
        "The marsh warbler arrives in late May and nests in nettles beside slow rivers. The male sings for about three "
        "weeks, imitating dozens of other species. By August most birds have left for south-eastern Africa."
    ),
    "How long should the dough rest?": (
        "Mix 500 grams of flour with the water and salt, and knead for ten minutes. Cover the dough and let it rest "
        "for two hours, because cold dough tears easily. You can then shape it and bake it on a hot stone."
    ),
    "Who scored the winning goal?": (
        "Harwick beat Dunmere 2-1 on Saturday in front of 8,400 supporters. The visitors led until the 70th minute, "
        "when a corner was deflected into their net. Paulo Ferrant scored the winner with the last kick of the match."
    ),
    "Why do comet tails point away from the Sun?": (
        "A comet is a body of ice and dust a few kilometres wide. As it nears the Sun its surface turns to gas, which "
        "the solar wind pushes outwards. The tail can therefore stretch for millions of kilometres."
    ),
    "When was the siege lifted?": (
        "Duke Osmund surrounded the town in the autumn of 1347 with four thousand men. The garrison held out on fish "
        "and barley through the winter. The siege was lifted in April 1348, after fever broke out in the camp."
    ),
    "What key is the second movement in?": (
        "Marta Lindqvist wrote her third quartet while teaching in Uppsala. The second movement, in F minor, is a set "
        "of variations on a herding song. It was first performed by her students, and published after her death."
    ),
    "How deep should tulip bulbs be planted?": (
        "Plant tulip bulbs in November, about 20 centimetres deep, in soil that drains well. They need no watering "
        "until the shoots appear. If squirrels dig them up, lay wire mesh over the bed and remove it in spring."
    ),
    "What is basalt made of?": (
        "Basalt forms when lava cools quickly at the surface. It consists mainly of feldspar and pyroxene, and covers "
        "most of the ocean floor. Thick flows shrink as they cool, and crack into six-sided columns."
    ),
    "What did the miller find in the sack?": (
        "The miller got up before dawn and carried the last sack down to the cart. It seemed heavier than the others, "
        "so he untied it and found a sleeping fox. He laughed, and told his daughter to fetch some milk."
    ),
    "How does a knight move in chess?": (
        "Each chess player begins with sixteen pieces. A knight moves two squares in one direction and one square "
        "sideways, and may jump over other pieces. You must not make a move that leaves your own king in check."
    ),
    "Which pigment did the painter use for the sky?": (
        "The altarpiece was painted on five oak panels for a guild of weavers. For the sky the artist used azurite, "
        "which has since turned green. Restorers removed three layers of varnish between 1988 and 1991."
    ),
    "How high is the pass?": (
        "We left the hut at five and followed the stream up through larch woods. The pass, at 2,650 metres, was still "
        "under snow, so we roped together for the last hour. I would not try it again without crampons."
    ),
    "Which animals pull the sledges?": (
        "The herders of the northern plateau move camp about twenty times a year. Their tents are sewn from hides and "
        "carried on sledges, which castrated reindeer pull. Children learn to throw a lasso by the age of six."
    ),
    "How many primes are there below one hundred?": (
        "A prime has no divisors other than one and itself. There are twenty-five primes below one hundred, and Euclid "
        "showed that the list never ends. The sieve of Eratosthenes finds them by crossing out multiples."
    ),
    "What temperature does stoneware need?": (
        "Let each pot dry for a week before it goes into the kiln. Stoneware is fired to about 1,250 degrees, so that "
        "the clay no longer absorbs water. Our potters dip the pieces in a glaze of wood ash and ground quartz."
    ),
    "What does an octopus eat?": (
        "An octopus has three hearts and no skeleton, and can pass through any gap wider than its beak. It hunts crabs "
        "and clams at night. The female guards her eggs for months, and dies soon after they hatch."
    ),
}

TRAINING_PASSAGES = {
    "Who designed the viaduct?": (
        "The viaduct was designed by Edwin Marsh and opened in 1864. Its nineteen arches carry the line across the "
        "valley at a height of 31 metres. Passenger services ended in 1966, and the route is now used by cyclists."
    ),
    "What causes the monsoon?": (
        "The monsoon is caused by the land heating faster than the sea. Moist air is drawn inland from June to "
        "September, and provides most of the region's rain. Farmers may lose a whole harvest if it arrives late."
    ),
    "How often should I oil the chain?": (
        "You should oil a bicycle chain every 200 kilometres, or after any ride in the rain. Wipe it with a rag first, "
        "since grit wears the links. If it has stretched, replace it before it damages the sprockets."
    ),
    "Which party won the most seats?": (
        "In the election of 1923 the Agrarian Party won 61 of the 150 seats. It formed a government with the Liberals "
        "in order to pass a land reform. The coalition collapsed two years later over the price of grain."
    ),
    "Where do the bees store pollen?": (
        "A colony has one queen and up to 50,000 workers. They collect nectar and pollen from flowers, and store them "
        "in wax cells around the brood. A returning forager shares the direction of her find through a dance."
    ),
    "What is the novel about?": (
        "Her second novel follows three sisters who inherit a failing hotel on the coast. Critics praised its dialogue "
        "but found the ending abrupt. It sold poorly until a film version appeared in 1974."
    ),
    "When did the eruption begin?": (
        "The eruption began on 14 March, after a week of small earthquakes. Ash closed the island's airport, and about "
        "3,000 residents were moved to the north shore. Officials said on Monday that nobody had been hurt."
    ),
    "What were the tablets used for?": (
        "Scribes pressed wedge-shaped signs into wet clay with a reed. Most surviving tablets were used to record "
        "deliveries of barley, wool and sheep. They were kept in baskets, and were often baked by accident when a "
        "palace burned."
    ),
    "Why does ice float?": (
        "Water expands by about nine percent when it freezes, because its molecules form an open lattice. Ice is "
        "therefore less dense than the liquid and floats. This protects fish in lakes, which freeze from the top down."
    ),
    "How many players are in a curling team?": (
        "A curling team has four players, who each deliver two stones in an end. Team-mates may sweep the ice to make "
        "a stone travel further. Points are awarded only to the side whose stone lies closest to the centre."
    ),
    "What did Grandfather keep in the shed?": (
        "My grandfather kept pigeons in a shed behind the house. Every Sunday he drove them fifty miles and raced them "
        "home. We were never allowed inside, although he sometimes let us hold the tame ones."
    ),
    "Which language is spoken in the valley?": (
        "The people of the upper valley speak a dialect of Ladin, which descends from Latin. It is taught in primary "
        "schools, together with German and Italian. The number of speakers has been stable since the 1980s."
    ),
    "How is the cheese ripened?": (
        "The cheese is made from raw ewe's milk and pressed in baskets. It is ripened in caves for at least six "
        "months, and turned by hand each week. Producers sell most of it at the autumn fair."
    ),
    "Who commanded the expedition?": (
        "The expedition sailed in 1838 under Captain Ines Valcourt to chart the southern coast. One of its two ships "
        "was crushed by ice. The survivors returned with maps, rock samples and some four hundred dried plants."
    ),
    "What does the left hand play?": (
        "In this style of piano music the left hand alternates between bass notes and chords. The right hand plays a "
        "syncopated melody above it. Beginners should practise each part slowly and separately, with a metronome."
    ),
    "How tall can a redwood grow?": (
        "Coast redwoods can grow to over 110 metres and live for two thousand years. They obtain much of their water "
        "from fog. Their thick bark contains little resin, which helps them to survive forest fires."
    ),
    "Which stitch is used for the cuffs?": (
        "Cast on 48 stitches and work the cuff in ribbing for five centimetres. Change to the larger needles and "
        "continue in stocking stitch. Please note that wool can shrink, so wash the finished sleeve in cold water."
    ),
    "What is the largest moon of Saturn?": (
        "Titan, the largest moon of Saturn, has a thick atmosphere of nitrogen. Methane falls there as rain and "
        "collects in lakes near the poles. A probe landed on its surface in 2005 and sent back pictures of rounded "
        "pebbles."
    ),
    "Why was the temple abandoned?": (
        "The temple was built on a terrace above the river and dedicated to a goddess of the harvest. It was abandoned "
        "when the river changed its course. Villagers later removed many of the stones to build their own houses."
    ),
    "What did the philosopher believe about virtue?": (
        "He taught that virtue is a habit, acquired by practice rather than by argument. His followers met in a garden "
        "outside the city and held their goods in common. Only fragments of his writings have survived."
    ),
    "Where is the best place to camp?": (
        "The best place to camp is the meadow below the waterfall, where you can find clean water and shelter from the "
        "wind. Fires are not permitted in summer. Hang your food from a branch, as bears visit at night."
    ),
    "How do the lock gates open?": (
        "A canal lock raises boats by filling a chamber from the upper level. The wooden gates are pushed open with "
        "long balance beams once the water is level. Passing through takes about a quarter of an hour."
    ),
    "Who won the award for best actress?": (
        "Noor Haldane won the award for best actress for her role as a widowed lighthouse keeper. She thanked the "
        "crew, who had spent nine weeks filming in gales. The festival's main prize went to a comedy about two "
        "shepherds."
    ),
    "What do camels store in their humps?": (
        "Camels store fat in their humps, not water. They can close their nostrils against sand, and drink a hundred "
        "litres at once. Caravans relied on them to carry salt and gold across the desert for centuries."
    ),
}
